//! `memward sweep`, and merging its folders.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::{failure, json, memward, text};

const EXPERIMENT: &str = r#"
    traces = ["a.din", "workload:random,length=200"]
    schemes = ["otp", { name = "short", scheme = "bonsai", set = { bonsai.tag = 7 } }]
    axes.l2.size = ["4k", "64k"]
"#;

/// A folder with an experiment file and two traces.
pub(crate) struct Lab(TempDir);

impl Lab {
    pub(crate) fn new(experiment: &str) -> Self {
        let lab = Self(TempDir::new().unwrap());
        lab.write("experiment.toml", experiment);
        lab.write("a.din", &din(200, 4096));
        lab.write("b.din", &din(300, 8));
        lab
    }

    pub(crate) fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// Sweeps into `out`, and returns the line that counts the runs.
    pub(crate) fn sweep(&self, out: &str, more: &[&str]) -> String {
        tally(self.command(env!("CARGO_BIN_EXE_memward"), out).args(more))
    }

    fn command(&self, program: &str, out: &str) -> Command {
        let mut command = Command::new(program);
        command.args(["sweep", &self.path("experiment.toml"), "--out", &self.path(out)]);
        command
    }

    fn runs(&self, out: &str) -> Vec<Value> {
        json(&["report", &self.path(out)])["runs"].as_array().unwrap().clone()
    }

    fn stored(&self, out: &str) -> Vec<std::path::PathBuf> {
        let files = fs::read_dir(self.path(&format!("{out}/runs"))).unwrap();
        let paths = files.map(|file| file.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|it| it == "json")).collect()
    }
}

fn din(reads: u64, stride: u64) -> String {
    (0..reads).map(|index| format!("0 {:x}\n", 0xa000 + index * stride)).collect()
}

fn tally(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let messages = String::from_utf8(output.stderr).unwrap();
    let line = messages.lines().find(|line| line.contains("already stored")).expect(&messages);
    assert_eq!(output.status.success(), line.ends_with(" 0 failed"), "{messages}");
    line.to_owned()
}

#[test]
fn a_point_is_what_run_gives() {
    let lab = Lab::new(EXPERIMENT);
    lab.sweep("out", &[]);
    let mut point = lab.runs("out").pop().unwrap();
    for added in ["trace_name", "scheme_name", "axes", "weight"] {
        point.as_object_mut().unwrap().remove(added).unwrap();
    }
    let settings = ["--scheme=bonsai", "--set=bonsai.tag=7", "--set=l2.size=64k"];
    let run = json(&[&["run", "workload:random,length=200"], &settings[..]].concat());
    assert_eq!(point, run["runs"][0]);
}

#[test]
fn three_shards_merge_to_exactly_what_one_run_gives() {
    let lab = Lab::new(EXPERIMENT);
    lab.sweep("whole", &["--jobs=3"]);
    for shard in ["1", "2", "3"] {
        lab.sweep(shard, &["--jobs=1", "--shard", &format!("{shard}/3")]);
    }
    assert_eq!(["1", "2", "3"].map(|shard| lab.stored(shard).len()), [3, 2, 3]);
    let [one, two, three, report] = ["1", "2", "3", "merged/report.html"].map(|it| lab.path(it));
    text(&["report", &three, &one, &two, "--report", &report]);
    for file in ["report.html", "report-files/runs.csv", "report-files/slowdowns.csv"] {
        assert!(
            lab.read(&format!("merged/{file}")) == lab.read(&format!("whole/{file}")),
            "{file}"
        );
    }

    let partial = memward(&["report", &two, &three, "--report", &report]);
    let messages = String::from_utf8(partial.stderr).unwrap();
    assert_eq!(partial.status.code(), Some(1));
    assert!(messages.contains("missing: otp on a.din, l2.size=4KiB: not run"), "{messages}");
    assert!(lab.read("merged/report.html").contains("3 of 8 points are missing"));
}

#[test]
fn folders_of_different_sweeps_are_not_merged() {
    let lab = Lab::new(EXPERIMENT);
    lab.sweep("old", &["--shard=1/2"]);
    lab.sweep("new", &["--shard=2/2", "--seed=1"]);
    assert!(
        failure(&["report", &lab.path("old"), &lab.path("new")]).contains("differ in a setting")
    );
    assert!(failure(&["report", &lab.path("")]).contains("no memward-sweep.json"));
}

#[test]
fn only_what_changed_is_run_again() {
    let lab = Lab::new(EXPERIMENT);
    assert_eq!(lab.sweep("out", &[]), "8 run, 0 already stored, 0 failed");
    lab.write("a.din", &din(200, 4096));
    assert_eq!(lab.sweep("out", &[]), "0 run, 8 already stored, 0 failed");
    fs::write(&lab.stored("out")[0], "{\"version\":1,\"fini").unwrap();
    assert_eq!(lab.sweep("out", &[]), "1 run, 7 already stored, 0 failed");
    lab.write("a.din", &din(200, 4097));
    assert_eq!(lab.sweep("out", &[]), "4 run, 4 already stored, 0 failed");
    assert_eq!(lab.sweep("out", &["--set=otp.stamp_bits=24"]), "4 run, 4 already stored, 0 failed");
    assert_eq!(lab.sweep("out", &["--limit=100"]), "8 run, 0 already stored, 0 failed");
}

#[cfg(target_os = "linux")]
#[test]
fn another_build_runs_everything_again() {
    let lab = Lab::new(EXPERIMENT);
    lab.sweep("out", &[]);
    // A child writes the copy: a file that this process had open could not be run by its threads.
    let script = r#"cp "$0" "$1" && echo >> "$1""#;
    let arguments = ["-c", script, env!("CARGO_BIN_EXE_memward"), &lab.path("other")];
    assert!(Command::new("sh").args(arguments).status().unwrap().success());
    let tally = tally(&mut lab.command(&lab.path("other"), "out"));
    assert_eq!(tally, "8 run, 0 already stored, 0 failed");
}

#[test]
fn a_killed_sweep_neither_repeats_nor_loses_a_run() {
    let latencies = Vec::from_iter(100..112);
    let head = "traces = 'workload:random,length=2k'\nschemes = 'otp'";
    let lab = Lab::new(&format!("{head}\naxes.bus.latency = {latencies:?}"));
    let mut command = lab.command(env!("CARGO_BIN_EXE_memward"), "out");
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut announced = BufReader::new(child.stderr.take().unwrap()).lines();
    announced.nth(2).unwrap().unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();

    let kept = lab.stored("out").len();
    assert!(kept >= 3);
    assert_eq!(
        lab.sweep("out", &[]),
        format!("{} run, {kept} already stored, 0 failed", 12 - kept)
    );
    assert_eq!(lab.runs("out").len(), 12);
}

#[test]
fn a_failed_point_does_not_stop_the_others() {
    let lab = Lab::new(EXPERIMENT);
    lab.write("a.din", &(din(20_000, 0) + "oops\n"));
    assert_eq!(lab.sweep("out", &[]), "4 run, 0 already stored, 4 failed");
    assert!(lab.read("out/report.html").contains("20001"));
    assert_eq!(lab.sweep("out", &[]), "0 run, 4 already stored, 4 failed");
    assert_eq!(
        lab.sweep("out", &["--skip-bad-lines", "--limit=99"]),
        "8 run, 0 already stored, 0 failed"
    );
}

#[test]
fn a_scheme_runs_once_along_an_axis_that_it_does_not_read() {
    let axis = "axes.otp.stamp_bits = [16, 24, 32]";
    let lab = Lab::new(&format!("traces = 'a.din'\nschemes = ['otp', 'xts']\n{axis}"));
    assert_eq!(lab.sweep("out", &[]), "4 run, 0 already stored, 0 failed");
    assert_eq!(lab.runs("out").len(), 6);
}

#[test]
fn slices_are_weighted_by_cycles_per_instruction_over_any_baseline() {
    let lab = Lab::new(
        r#"schemes = "sgx"
        baseline = "xts"
        traces = [
            { name = "program", path = "a.din", weight = 1 },
            { name = "program", path = "b.din", weight = 3.0 },
            "workload:chase,length=100",
        ]"#,
    );
    lab.sweep("out", &[]);
    let runs = lab.runs("out");
    let number = |run: usize, field: &str| runs[run][field].as_f64().unwrap();
    let cpi = |run, field| number(run, field) / number(run, "instructions");
    let weighted = |field| cpi(0, field) + 3.0 * cpi(1, field);
    let program = weighted("cycles") / weighted("baseline_cycles");
    let expected = [(program * number(2, "slowdown")).sqrt(), program, number(2, "slowdown")];

    assert_eq!(runs[0]["baseline"], "xts");
    let csv = lab.read("out/report-files/slowdowns.csv");
    let rows: Vec<_> = csv.lines().skip(1).map(|line| line.rsplit_once(',').unwrap()).collect();
    let names: Vec<_> = rows.iter().map(|&(names, _)| names).collect();
    assert_eq!(names, ["geometric mean,sgx", "program,sgx", "chase,sgx"]);
    for ((_, found), expected) in rows.iter().zip(expected) {
        assert!((found.parse::<f64>().unwrap() - expected).abs() < 1e-12, "{found} {expected}");
    }
}

#[test]
fn a_wrong_experiment_is_refused_before_anything_runs() {
    let many = format!("{:?}", Vec::from_iter(1..=400));
    let too_many = format!("axes.bus.latency = {many}\naxes.bus.beat = {many}");
    let mistakes = [
        ("shemes = []", "line 2: unknown field `shemes`"),
        ("schemes = []", "schemes: the list is empty"),
        ("schemes = ['bonzai']", "`bonzai` is not one of"),
        ("schemes = ['otp', 'OTP']", "otp is listed twice"),
        ("schemes = [{ scheme = 'otp', sett = {} }]", "line 2: unknown field `sett`"),
        ("baseline = 'none'", "baseline:"),
        ("machine = 'moderm'", "no such file or built-in machine"),
        ("limit = 'lots'", "line 2: \"lots\" is not a count"),
        ("limit = '1B'", "is not a count"),
        ("limit = 0", "limit: must be at least 1"),
        ("set.l2.sise = 1", "did you mean l2.size"),
        ("axes.l2.size = '1M'", "expected a list"),
        ("axes.l2.size = ['1M', '1024k']", "1MiB is listed twice"),
        ("axes.l2.size = ['1M', '3M']", "l2.size=3MiB"),
        ("axes.l2.size = ['1M']\nset.l2.size = '2M'", "both set and swept"),
        ("schemes = 'otp'\naxes.hide.tlb = [64]", "a setting of none of the schemes"),
        (&too_many, "more than 100000 points"),
    ];
    let traces = [
        ("[]", "no traces"),
        ("['a.din', 'c.din']", "c.din"),
        ("['a.din', 'a.din']", "a.din is listed twice"),
        ("'-'", "must be a file"),
        ("{ path = 'a.din', format = 'dim' }", "dim"),
        ("{ path = 'a.din', weight = 1 }", "needs the `name`"),
        ("{ path = 'a.din', name = 'a', weight = nan }", "above 0"),
        (
            "[{ path = 'a.din', name = 'a' }, { path = 'b.din', name = 'a' }]",
            "each of them a weight",
        ),
    ];
    let mistakes = mistakes.map(|(line, cause)| (format!("traces = 'a.din'\n{line}"), cause));
    let traces = traces.map(|(list, cause)| (format!("schemes = 'otp'\ntraces = {list}"), cause));
    for (experiment, cause) in mistakes.into_iter().chain(traces) {
        let lab = Lab::new(&experiment);
        let message = failure(&["sweep", &lab.path("experiment.toml"), "--out", &lab.path("out")]);
        assert!(message.contains("experiment.toml: ") && message.contains(cause), "{message}");
        assert!(!fs::exists(lab.path("out")).unwrap());
    }
}

#[test]
fn traces_on_the_command_line_replace_the_experiments() {
    let lab = Lab::new(&format!("\u{feff}{}", EXPERIMENT.replace('\n', "\r\n")));
    fs::remove_file(lab.path("a.din")).unwrap();
    assert_eq!(lab.sweep("out", &[&lab.path("b.din")]), "4 run, 0 already stored, 0 failed");
    assert!(lab.runs("out").iter().all(|run| run["trace_name"] == "b"));
}
