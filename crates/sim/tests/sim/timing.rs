//! The core against closed forms.

use std::fmt::Write;

use crate::{machine, run};

const NO_TLBS: &str = "itlb.entries=0 dtlb.entries=0";

/// On `modern`: the L2's lookup, the first beat, and three more.
const MISS: u64 = 14 + 200 + 3 * 2;

/// Reads of 64 different lines, `gap` instructions apart.
fn reads(gap: u64) -> String {
    (0..64).fold("op,address,instructions\n".to_owned(), |mut text, line| {
        writeln!(text, "read,{:#x},{gap}", line * 64).unwrap();
        text
    })
}

#[test]
fn an_in_order_core_adds_up_instructions_and_misses() {
    let run = run(&reads(10), &machine("modern", "core.window=1 core.width=1"), "plain");
    assert_eq!(run.cycles, 64 * (10 + MISS) + 30);
    let parts = run.breakdown;
    assert_eq!((parts.execution, parts.tlb, parts.cache), (640, 30, 64 * 14));
}

#[test]
fn misses_overlap_within_the_window_and_not_beyond_it() {
    let cycles = |gap, window| {
        let changes = format!("{NO_TLBS} core.width=1 core.misses=64 core.window={window}");
        run(&reads(gap), &machine("modern", &changes), "plain").cycles
    };
    assert_eq!(cycles(10, 1000), 640 + MISS);
    // Each miss hides the 49 instructions that follow it, but the last has none to hide.
    assert_eq!(cycles(100, 50), 64 * (100 + MISS - 49) + 49);
}

#[test]
fn a_core_with_room_for_one_miss_takes_them_in_turn() {
    let machine = machine("modern", &format!("{NO_TLBS} core.width=1 core.misses=1"));
    assert_eq!(run(&reads(1), &machine, "plain").cycles, 1 + 64 * MISS);
}

#[test]
fn a_pointer_chase_pays_for_every_miss_however_wide_the_window() {
    let run = run("workload:chase,length=1000", &machine("modern", NO_TLBS), "plain");
    assert_eq!(run.cycles, 1 + 1000 * MISS);
}

#[test]
fn a_dependence_passes_through_a_load_that_hits_a_line_in_flight() {
    // ChampSim: each node's key is loaded, and then its link, from the same line, into register 1.
    let mut bytes = Vec::new();
    for (node, offset, destination) in (1..=50u64).flat_map(|node| [(node, 0, 2), (node, 8, 1)]) {
        let mut record = [0; 64];
        record[..8].copy_from_slice(&0x40_0000u64.to_le_bytes());
        (record[10], record[12]) = (destination, 1);
        record[32..40].copy_from_slice(&(node * 64 + offset).to_le_bytes());
        bytes.extend(record);
    }
    let (input, options) = (std::io::Cursor::new(bytes), Default::default());
    let mut trace = memward_trace::Trace::from_reader("list", input, &options).unwrap();
    let (machine, plain) = (machine("modern", NO_TLBS), [crate::scheme("plain")]);
    let found = memward_sim::simulate(&mut trace, &machine, &plain, &Default::default(), |_| {});
    // One more miss fetches the code.
    assert_eq!(found.unwrap().runs[0].cycles / MISS, 51);
}

#[test]
fn a_stream_is_bound_by_the_bus() {
    let machine = machine("modern", &format!("{NO_TLBS} core.misses=64"));
    let run =
        run("workload:stream,stride=64,writes=0,length=10k,instructions=1", &machine, "plain");
    assert_eq!(run.bus.busy_cycles, 10_000 * 8);
    assert_eq!(run.cycles, 1 + (MISS - 8) + 10_000 * 8);
}

#[test]
fn write_backs_are_bound_by_the_bus_once_their_queue_is_full() {
    let text: String = (0..5000).map(|line| format!("{:#x} W\n", line * 64)).collect();
    let run = run(&text, &machine("modern", "l2.size=4k"), "plain");
    assert!(run.breakdown.background > run.cycles * 9 / 10);
    assert!((run.cycles + run.closing.flush_cycles).abs_diff(5000 * 8) < 100, "{run:?}");
}

#[test]
fn only_a_core_that_speculates_is_spared_verification() {
    let cycles = |speculate| {
        let changes = format!("core.window=1 core.width=1 core.speculate={speculate}");
        run(&reads(500), &machine("xomos", &changes), "xom").cycles
    };
    // The reads fall in 32 lines, each usable at cycle 165 and verified at 242.
    assert_eq!(cycles(false) - cycles(true), 32 * (242 - 165));
}
