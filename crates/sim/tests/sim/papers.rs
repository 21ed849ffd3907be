//! The papers' own arithmetic, out of the running schemes.

use memward_sim::{Explanation, Unit, explain};

use crate::{machine, run, scheme};

fn explained(machine_name: &str, scheme_name: &str) -> Explanation {
    explain(&machine(machine_name, ""), scheme(scheme_name)).unwrap()
}

#[test]
fn cryptopage_s_figure_6() {
    assert_eq!(explained("cryptopage", "plain").warm.verified_cycle, 95);
    let miss = explained("cryptopage", "cryptopage").warm;
    assert_eq!((miss.usable_cycle, miss.verified_cycle), (96, 107));
}

#[test]
fn a_cold_miss_of_cryptopage_hashes_19_levels_in_1520_cycles() {
    let timeline = explained("cryptopage", "cryptopage").cold.timeline;
    let hashes: Vec<_> = timeline.iter().filter(|event| event.unit == Unit::Hash).collect();
    assert_eq!((hashes.len(), hashes[18].end - hashes[0].start), (19, 1520));
}

#[test]
fn a_line_that_came_under_its_neighbour_s_mac_is_not_taken_for_the_miss() {
    let machine = machine("cryptopage", "cryptopage.lines_per_mac=4");
    let timeline = explain(&machine, scheme("cryptopage")).unwrap().warm.timeline;
    let data = timeline.iter().filter(|event| event.what == "read data");
    assert_eq!(data.map(|event| event.bytes).sum::<usize>(), 4 * 32);
}

#[test]
fn xom_adds_15_cycles_to_150() {
    assert_eq!(explained("xomos", "plain").warm.usable_cycle, 150);
    assert_eq!(explained("xomos", "xom").warm.usable_cycle, 165);

    let (chase, xomos) = ("workload:chase,length=100,footprint=1GiB", machine("xomos", ""));
    let run = run(chase, &xomos, "xom");
    // The last miss is waited for until it is verified.
    assert_eq!(run.cycles - run.breakdown.verification - run.baseline_cycles, 100 * 15);
}

#[test]
fn space_overheads() {
    for (machine, scheme, expected) in [
        ("xomos", "plain", 0.0),
        ("xomos", "xom", 1.0 / 8.0),
        ("micro36", "chtree", 1.0 / 3.0),
        ("micro36", "lhash", 1.0 / 16.0),
        ("micro36", "otp", 1.0 / 16.0),
        ("micro36", "otp+lhash", 1.0 / 8.0),
        // Tags, then for each page a record of 280 bytes and about one hash of 16.
        ("cryptopage", "cryptopage", 0.5 + (280.0 + 16.0) / 8192.0),
    ] {
        let found = explained(machine, scheme).space_overhead;
        assert!((found - expected).abs() < 1e-5, "{scheme}: {found} is not {expected}");
    }
}
