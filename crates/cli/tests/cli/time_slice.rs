//! `memward run --quantum`.

use serde_json::Value;

use crate::{failure, json, text};

/// 2,000 instructions.
const TRACE: &str = "workload:random,footprint=64KiB,length=500";

fn three_tenants(more: &[&str]) -> Vec<Value> {
    let json = json(&[&["run", TRACE, TRACE, TRACE, "--machine", "xomos"], more].concat());
    json["runs"].as_array().unwrap().clone()
}

fn events<const N: usize>(run: &Value, names: [&str; N]) -> [u64; N] {
    names.map(|name| run["events"][name].as_u64().unwrap())
}

#[test]
fn a_table_with_room_for_all_allocates_once_for_each() {
    let runs = three_tenants(&["--quantum", "500"]);
    assert_eq!([&runs[0]["scheme"], &runs[1]["scheme"]], ["counter-tree", "xom"]);
    for run in &runs {
        assert_eq!(run["instructions"], 6000);
        assert_eq!(events(run, ["switches", "allocations", "reclaims"]), [12, 3, 0]);
        assert_eq!(events(run, ["allocation_cycles", "reclaim_cycles"]), [3 * 400_000, 0]);
        assert_eq!(run["machine"]["compartments"]["key_table"], 8);
    }
}

#[test]
fn a_table_one_short_reclaims_at_every_later_turn() {
    let run = &three_tenants(&["--quantum", "500", "--key-table", "2", "--scheme", "xom"])[0];
    assert_eq!(events(run, ["switches", "allocations", "reclaims"]), [12, 12, 10]);
    let cycles = events(run, ["switch_cycles", "allocation_cycles", "reclaim_cycles"]);
    assert!(cycles[0] >= 12 * 32 && cycles[1] == 12 * 400_000 && cycles[2] > 10, "{cycles:?}");
    // The rest is a few single instructions in each turn.
    let rest = run["breakdown"]["maintenance"].as_u64().unwrap() - cycles.iter().sum::<u64>();
    assert!((2 * 12..4 * 12).contains(&rest), "{rest}");
}

#[test]
fn one_trace_in_one_turn_has_the_baseline_of_an_ordinary_run() {
    let common = ["run", "workload:chase,footprint=64KiB,length=500", "--scheme", "xom"];
    let alone = json(&common);
    let sliced = json(&[&common[..], &["--quantum", "1M"]].concat());
    for field in ["instructions", "baseline_cycles"] {
        assert_eq!(sliced["runs"][0][field], alone["runs"][0][field], "{field}");
    }
}

#[test]
fn the_limit_is_for_each_trace_and_the_table_shows_the_costs() {
    let run = &three_tenants(&["--quantum", "300", "--limit", "400", "--scheme", "xom"])[0];
    assert_eq!((run["instructions"].as_u64(), events(run, ["switches"])), (Some(1200), [6]));
    assert!(text(&["run", TRACE, TRACE, "--quantum", "1k"]).contains("reclaim"));
}

#[test]
fn what_cannot_be_sliced_is_refused_by_name() {
    for (more, cause) in [
        (&["--quantum", "0"][..], "quantum"),
        (&["--key-table", "2"], "--quantum"),
        (&["--quantum", "9", "--key-table", "0"], "--key-table"),
        (&["--quantum", "9", "--warmup", "5"], "--warmup"),
        (&["--quantum", "9", "--scheme", "lhash"], "counter-tree and xom"),
    ] {
        assert!(failure(&[&["run", TRACE], more].concat()).contains(cause), "{more:?}");
    }
}
