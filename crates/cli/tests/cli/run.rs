//! `run`, `inspect` and `explain`.

use std::fs::{self, File};
use std::process::Command;

use crate::{failure, json, memward, text};

const SHORT: &str = "workload:random,length=500";

#[test]
fn json_has_the_schemes_asked_for_and_the_machine_as_resolved() {
    let json = json(&["run", SHORT, "--scheme", "bonsai,otp", "--set", "l2.size=64k"]);
    let [bonsai, otp] = json["runs"].as_array().unwrap().as_slice() else { panic!("{json}") };
    assert_eq!((&bonsai["trace"], &otp["scheme"]), (&SHORT.into(), &"otp".into()));
    assert_eq!(bonsai["instructions"], 2000);
    assert_eq!(bonsai["machine"]["l2"]["size"], 65536);
    assert_eq!(otp["machine"]["otp"]["stamp_bits"], 32);
    assert!(bonsai["slowdown"].as_f64().unwrap() > 1.0);
    assert_eq!(bonsai["caches"]["l1d"]["lookups"], 500);
    let misses = bonsai["caches"]["l2"]["misses"].as_u64().unwrap();
    assert_eq!(bonsai["bus"]["read_bytes"]["data"], misses * 64);
}

#[test]
fn csv_has_a_row_for_each_trace_and_scheme() {
    let csv = text(&["run", SHORT, SHORT, "--scheme", "plain,xom", "--output", "csv"]);
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let column = reader.headers().unwrap().iter().position(|name| name == "scheme").unwrap();
    let schemes: Vec<_> = reader.records().map(|row| row.unwrap()[column].to_owned()).collect();
    assert_eq!(schemes, ["plain", "xom", "plain", "xom"]);
}

#[test]
fn the_table_shows_cost_traffic_and_protection() {
    let table = text(&["run", SHORT, "--scheme", "plain,lhash"]);
    for part in ["slowdown", "1.000", "counter", "metadata hits", "at the check"] {
        assert!(table.contains(part), "no {part} in\n{table}");
    }
}

#[test]
fn several_traces_get_their_geometric_mean() {
    let run = ["run", "workload:chase,length=99", "workload:stream,length=99", "--scheme=xom"];
    let slowdowns = [0, 1].map(|index| json(&run)["runs"][index]["slowdown"].as_f64().unwrap());
    let (mean, worst) = ((slowdowns[0] * slowdowns[1]).sqrt(), slowdowns[0].max(slowdowns[1]));
    let table = text(&run);
    let row: Vec<_> = table.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(row, ["xom", &format!("{mean:.3}"), &format!("{worst:.3}")]);
}

#[test]
fn a_scheme_that_refuses_the_machine_is_left_out_of_all_but_fails_by_name() {
    let output = memward(&["run", "workload:stream,length=9", "--set", "l2.line=16"]);
    assert!(output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("chtree is left out: l2.line"));
    assert!(
        failure(&["run", SHORT, "--set", "l2.line=16", "--scheme", "chtree"]).contains("l2.line")
    );
}

#[test]
fn mistakes_are_named_before_anything_runs() {
    for (arguments, message) in [
        (&["--set", "l2.sise=1M"][..], "did you mean l2.size?"),
        (&["--set", "l2.size"], "KEY=VALUE"),
        (&["--scheme", "bonzai"], "bonsai"),
        (&["--machine", "xomoz"], "did you mean xomos?"),
        (&["--limit", "0"], "--limit"),
        (&["tests"], "tests: "),
        (&["--warmup", "1B"], "such as 500000, 500k, 200M or 1G"),
        (&["--bus-trace", "unwritten"], "one scheme"),
        (&["--bus-trace", "-"], "standard output"),
        (&["--scheme=xom", "--warmup=1G", "--bus-trace=no/folder"], "no/folder"),
        (&["missing.trace"], "missing.trace"),
    ] {
        let error = failure(&[&["run", SHORT], arguments].concat());
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_trace_comes_from_a_file_or_standard_input_and_is_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace");
    let (name, trace) = (path.to_str().unwrap(), " L 1000,8\n M 2000,4\n");
    fs::write(&path, trace).unwrap();

    let json = json(&["inspect", name]);
    assert_eq!((&json["format"], &json["reads"]), (&"lackey".into(), &2.into()));
    assert!(json["instructions"].is_null());

    let mut piped = Command::new(env!("CARGO_BIN_EXE_memward"));
    piped.args(["run", "-", "--scheme", "plain"]).stdin(File::open(&path).unwrap());
    assert!(
        piped.output().unwrap().stdout.starts_with(b"standard input on modern: 9 instructions")
    );

    assert!(failure(&["run", name, "--scheme", "xom", "--bus-trace", name]).contains("overwrite"));
    assert_eq!(fs::read_to_string(&path).unwrap(), trace);
}

#[test]
fn explain_gives_the_times_of_a_miss() {
    let arguments = ["explain", "--machine", "cryptopage", "--scheme", "cryptopage"];
    let scheme = &json(&arguments)["schemes"][0];
    assert_eq!((&scheme["usable_cycle"], &scheme["verified_cycle"]), (&96.into(), &107.into()));
    assert!(text(&arguments).contains("read tag"));
    assert!(text(&[&arguments[..], &["--cold"]].concat()).contains("read page_record"));
}

#[test]
fn a_run_outlives_the_reader_of_its_warnings() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut run = Command::new(env!("CARGO_BIN_EXE_memward"));
    run.args(["run", "workload:stream,length=9", "--set", "l2.line=16", "--set", "l2.size=4k"]);
    let output = run.stderr(writer).output().unwrap();
    assert!(output.status.success() && !output.stdout.is_empty(), "{output:?}");
}

#[test]
fn a_name_in_a_message_cannot_drive_the_terminal() {
    assert!(failure(&["inspect", "\x1b[2J"]).starts_with(r"error: \u{1b}[2J: "));
}

#[test]
fn the_table_shows_that_a_short_transfer_holds_the_bus_for_a_burst() {
    let table = text(&[
        "run",
        "workload:chase,length=10",
        "--scheme",
        "xom",
        "--set",
        "xom.tag_placement=separate",
    ]);
    let row = table.lines().skip_while(|line| !line.contains("bus cycles")).nth(1).unwrap();
    // Ten lines and ten tags, at eight cycles each.
    assert_eq!(
        row.split_whitespace().collect::<Vec<_>>(),
        ["xom", "640", "B", "160", "B", "160", "-"]
    );
}

#[test]
fn a_setting_of_no_scheme_that_runs_gets_a_warning() {
    let set = ["--set=bonsai.tag=16", "--set=otp.stamp_bits=16", "--set=l2.size=4k"];
    let output = memward(&[&["run", SHORT, "--scheme=sgx", "--baseline=otp"], &set[..]].concat());
    assert!(output.status.success());
    let warnings = String::from_utf8(output.stderr).unwrap();
    assert_eq!(warnings, "warning: bonsai.tag changes nothing: none of these schemes has it\n");

    let sliced = memward(&["run", SHORT, "--quantum=1k", "--set=xom.tag=8", "--set=l2.size=4k"]);
    assert!(sliced.stderr.starts_with(b"warning: xom.tag changes nothing"), "{sliced:?}");
}
