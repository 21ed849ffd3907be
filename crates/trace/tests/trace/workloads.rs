use std::collections::{HashMap, HashSet};

use memward_trace::Kind::{Read, Write};
use memward_trace::{Options, Record, Summary, Trace, Workload};

use crate::records;

const BASE: u64 = 1 << 32;

fn open(specification: &str) -> Trace {
    Trace::open(format!("workload:{specification}"), &Options::default()).unwrap()
}

fn generate(specification: &str) -> Vec<Record> {
    records(&mut open(specification)).unwrap()
}

#[test]
fn every_workload_keeps_to_its_length_and_footprint() {
    for workload in Workload::ALL {
        let mut trace = open(&format!("{workload},footprint=5001,length=5k,instructions=3"));
        let records = records(&mut trace).unwrap();
        assert_eq!((records.len(), trace.fraction_read()), (5000, Some(1.0)));
        assert_eq!(records.iter().map(|record| record.instructions).sum::<u32>(), 15_000);
        let inside = |record: &Record| (BASE..=BASE + 5001 - 8).contains(&record.address.0);
        assert!(records.iter().all(inside), "{workload}");
    }
}

#[test]
fn the_seed_decides_the_accesses() {
    let mut options = Options::default();
    options.seed = 7;
    for name in ["stream", "random", "chase", "skewed"] {
        let mut trace = Trace::open(format!("workload:{name},length=100"), &options).unwrap();
        let seeded = records(&mut trace).unwrap();
        assert_eq!(seeded, generate(&format!("{name},length=100,seed=7")));
        assert_ne!(seeded, generate(&format!("{name},length=100,seed=8")));
    }
}

#[test]
fn streams_walk_their_arrays_in_order() {
    let (a, b, c) = (0, 4096, 8192);
    for (name, expected) in [
        ("stream,writes=0,stride=3k", [(Read, 0), (Read, 3072), (Read, 6144), (Read, 9216)]),
        ("stream-copy", [(Read, a), (Write, c), (Read, a + 8), (Write, c + 8)]),
        ("stream-scale", [(Read, c), (Write, b), (Read, c + 8), (Write, b + 8)]),
        ("stream-add", [(Read, a), (Read, b), (Write, c), (Read, a + 8)]),
        ("stream-triad,stride=64", [(Read, b), (Read, c), (Write, a), (Read, b + 64)]),
    ] {
        let records = generate(&format!("{name},footprint=12KiB,length=4"));
        let found: Vec<_> = records.iter().map(|r| (r.kind, r.address.0 - BASE)).collect();
        assert_eq!(found, expected, "{name}");
    }
}

#[test]
fn a_chase_is_one_cycle_of_dependent_reads() {
    let records = generate("chase,footprint=64000,length=2000");
    let addresses: Vec<_> = records.iter().map(|record| record.address.0).collect();
    assert_eq!(addresses[..1000], addresses[1000..]);
    assert_eq!(addresses.iter().collect::<HashSet<_>>().len(), 1000);
    let steps: HashSet<_> =
        addresses.windows(2).map(|pair| pair[1].wrapping_sub(pair[0])).collect();
    assert!(steps.len() > 600, "a random cycle has about 735 different steps");
    assert!(records[0].waits_for.is_empty());
    assert!(records[1..].iter().all(|record| record.waits_for.distances().eq([1])));
}

#[test]
fn random_accesses_cover_the_footprint_with_the_mix_asked_for() {
    let summary = Summary::of(&mut open("random,footprint=64KiB,length=20k,writes=0.25")).unwrap();
    assert_eq!(summary.footprint_bytes, 64 << 10);
    assert!((summary.write_fraction().unwrap() - 0.25).abs() < 0.01);
}

#[test]
fn the_hottest_line_gets_its_share_of_the_power_law() {
    // The integral of x^-skew from 1 to 2, over that from 1 to 1025.
    for (skew, share) in [(0.5, 0.0134), (1.0, 0.1), (2.0, 0.5005)] {
        let mut counts = HashMap::<_, u32>::new();
        for record in generate(&format!("skewed,footprint=64KiB,length=40k,skew={skew}")) {
            *counts.entry(record.address).or_default() += 1;
        }
        let hottest = f64::from(*counts.values().max().unwrap()) / 40_000.0;
        assert!((hottest / share - 1.0).abs() < 0.1, "skew {skew}: {hottest}");
    }
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    for (specification, cause) in [
        ("steam", "did you mean stream?"),
        ("random,footprnt=1M", "did you mean footprint?"),
        ("random,footprint", "KEY=VALUE"),
        ("random,footprint=1", "4KiB to 64TiB"),
        ("random,length=0", "length cannot be \"0\""),
        ("random,length=1B", "length cannot be \"1B\""),
        ("random,writes=NaN", "writes cannot be"),
        ("chase,writes=0.5", "does not apply to chase"),
        ("stream,stride=1G", "quarter of the footprint"),
    ] {
        let error = Trace::open(format!("workload:{specification}"), &Options::default());
        let message = error.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
