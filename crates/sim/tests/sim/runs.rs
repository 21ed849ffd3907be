//! Properties of whole runs, under every scheme.

use std::fmt::Write;

use memward::Registry;
use memward_sim::{Error, Options, Run, simulate};

use crate::{machine, run, scheme, trace, try_run};

const SMALL: &str = "l1d.size=1k l2.size=8k hide.chunk=512 counters.cache=4k memory.size=64M";
const RANDOM: &str = "workload:random,footprint=128k,length=2k";

fn all_schemes(source: &str, changes: &str, options: &Options) -> Vec<Run> {
    let schemes: Vec<_> = Registry::builtin().entries().collect();
    let machine = machine("modern", changes);
    simulate(&mut trace(source), &machine, &schemes, options, |_| {}).unwrap().runs
}

fn window(warmup: u64, limit: Option<u64>) -> Options {
    let mut options = Options::default();
    (options.warmup, options.limit) = (warmup, limit);
    options
}

#[test]
fn results_depend_on_neither_the_threads_nor_the_other_schemes() {
    let with_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| all_schemes(RANDOM, SMALL, &Options::default()))
    };
    let runs = with_threads(1);
    assert_eq!(runs, with_threads(5));
    assert!(runs.contains(&run(RANDOM, &machine("modern", SMALL), "bonsai")));

    for run in &runs {
        assert_eq!(run.breakdown.parts().map(|(_, cycles)| cycles).sum::<u64>(), run.cycles);
    }
    let json = serde_json::to_string(&runs).unwrap();
    assert_eq!(serde_json::from_str::<Vec<Run>>(&json).unwrap(), runs);
}

#[test]
fn a_trace_costs_the_same_whether_or_not_its_memory_was_written_beforehand() {
    let runs = |first_pass: &str| {
        let mut text = "op,address,instructions\n".to_owned();
        // The second pass is long enough to wash the first out of every cache.
        for (op, lines) in [(first_pass, 0..256), ("read", 4096..8192), ("read", 0..256)] {
            lines.for_each(|line| writeln!(text, "{op},{:#x},1000", line * 64).unwrap());
        }
        let changes = format!("{SMALL} counters.cache=0 hide.tlb=4 cryptopage.node_cache=0");
        all_schemes(&text, &changes, &window((256 + 4096) * 1000, None))
    };
    for (unwritten, written) in runs("read").into_iter().zip(runs("write")) {
        let cost = |run: &Run| (run.cycles, run.bus.read_bytes.clone());
        assert_eq!(cost(&unwritten), cost(&written), "{}", written.scheme);
    }
}

#[test]
fn a_warm_up_and_what_follows_it_add_up_to_the_whole() {
    let machine = machine("xomos", "l1d.size=1k l2.size=8k core.speculate=false");
    let source = "workload:random,footprint=128k,length=2k,writes=0";
    let part = |warmup, limit| try_run(source, &machine, "bonsai", &window(warmup, limit)).unwrap();
    let (whole, first, second) = (part(0, None), part(0, Some(3001)), part(3001, None));
    assert_eq!((first.instructions, second.instructions), (3001, 4999));
    assert_eq!(first.cycles + second.cycles, whole.cycles);
    assert_eq!(first.caches.l1d.misses + second.caches.l1d.misses, whole.caches.l1d.misses);
    assert_eq!(first.bus.bytes("tag") + second.bus.bytes("tag"), whole.bus.bytes("tag"));
    assert_eq!(part(1000, Some(500)).instructions, 500);
}

#[test]
fn a_warm_up_that_takes_the_whole_trace_is_refused() {
    let result = try_run(RANDOM, &machine("modern", ""), "plain", &window(8000, None));
    assert!(matches!(result, Err(Error::TooShort { instructions: 8000, .. })));
}

#[test]
fn the_final_check_is_apart_and_periodic_ones_are_not() {
    let once = run(RANDOM, &machine("modern", SMALL), "lhash");
    assert!(once.closing.check_cycles > 0 && once.closing.flush_cycles > 0);
    let often =
        run(RANDOM, &machine("modern", &format!("{SMALL} lhash.check_period=100")), "lhash");
    assert!(often.cycles > once.cycles + 10 * once.closing.check_cycles);
}

#[test]
fn addresses_repeat_only_where_they_are_not_hidden() {
    for run in all_schemes(RANDOM, SMALL, &Options::default()) {
        let hidden = run.protection.addresses != "visible";
        assert!(run.leakage.transfers > 1000);
        assert_eq!(run.leakage.repeats == 0, hidden, "{}", run.scheme);
        assert_eq!(run.events.get("permutations").is_some_and(|&count| count > 0), hidden);
    }
}

#[test]
fn any_scheme_can_be_the_baseline() {
    let (machine, mut options) = (machine("modern", SMALL), Options::default());
    options.baseline = scheme("sgx");
    let plain = try_run(RANDOM, &machine, "plain", &options).unwrap();
    assert_eq!(plain.baseline_cycles, run(RANDOM, &machine, "sgx").cycles);
    assert!(plain.slowdown < 1.0);
}

#[test]
fn bus_traffic_reads_back_as_a_ramulator_trace() {
    let (folder, mut options) = (tempfile::tempdir().unwrap(), Options::default());
    let path = folder.path().join("bus.trace");
    options.bus_trace = Some(path.clone());
    let run = try_run(RANDOM, &machine("modern", SMALL), "chtree", &options).unwrap();

    let mut trace = memward_trace::Trace::open(path, &Default::default()).unwrap();
    let summary = memward_trace::Summary::of(&mut trace).unwrap();
    assert_eq!(trace.format(), Some(memward_trace::Format::RamulatorMem));
    // Each request is one burst of four two-cycle beats.
    assert_eq!((summary.reads + summary.writes) * 8, run.bus.busy_cycles);
}

#[test]
fn a_limit_of_zero_is_not_blamed_on_the_trace() {
    let error = try_run(RANDOM, &machine("modern", ""), "plain", &window(0, Some(0))).unwrap_err();
    assert_eq!(error.to_string(), "limit: must be at least 1");
}
