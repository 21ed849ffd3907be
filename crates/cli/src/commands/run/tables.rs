//! The tables that `memward run` prints.

use std::iter::once;

use memward_sim::Run;
use memward_sim::sweep::{Results, Row};

use crate::table::{NONE, Table, bytes, count, percent, printable};

/// What each scheme costs and gives on one trace.
pub(super) fn of_trace(runs: &[Run]) -> String {
    let Some(first) = runs.first() else { return String::new() };
    format!("{}\n{}\n{}\n{}", heading(first), overview(runs), traffic(runs), time(runs))
}

/// The geometric mean of each scheme's slowdowns, if there are several traces.
pub(super) fn summary(results: &Results) -> String {
    let Some(grid) = results.grids().pop().filter(|grid| grid.traces.len() > 1) else {
        return String::new();
    };
    let mut table = Table::new(["scheme", "geometric mean", "worst"]).numbers(1..);
    for Row { scheme, costs, mean, .. } in grid.rows {
        let worst = costs.iter().flatten().map(|cost| cost.slowdown).reduce(f64::max);
        table.row(once(scheme).chain([mean, worst].map(|it| it.map_or(NONE.into(), ratio))));
    }
    format!("\nSlowdown over {} traces\n\n{table}", grid.traces.len())
}

fn heading(run: &Run) -> String {
    let (trace, machine) = (printable(&run.trace), printable(run.machine.name()));
    let mut text = format!("{trace} on {machine}: {} instructions", count(run.instructions));
    if run.warmup > 0 {
        text += &format!(" after a warm-up of {}", count(run.warmup));
    }
    text += &format!(", slowdown over {}\n", run.baseline);
    if run.behind_caches {
        text += "The trace was taken behind a cache, so it enters at the last level.\n";
    }
    if run.instructions_assumed {
        text += "The trace counts no instructions, so core.instructions_per_access stands in.\n";
    }
    text
}

fn overview(runs: &[Run]) -> Table {
    let header = ["scheme", "slowdown", "space", "address repeats"];
    let claims = ["secret", "spoof, splice", "replay", "line addresses"];
    let mut table = Table::new(header.into_iter().chain(claims)).numbers(1..4);
    for run in runs {
        let claims = &run.protection;
        table.row([
            &run.scheme,
            &ratio(run.slowdown),
            &percent(run.space_overhead),
            &percent(run.leakage.rate()),
            &claims.secrecy,
            &claims.forgery,
            &claims.replay,
            &claims.addresses,
        ]);
    }
    table
}

fn traffic(runs: &[Run]) -> Table {
    let mut kinds = vec!["data"];
    for kind in runs.iter().flat_map(|run| run.bus.read_bytes.keys()) {
        if !kinds.contains(&kind.as_str()) {
            kinds.push(kind);
        }
    }
    let header = once("bus traffic").chain(kinds.iter().copied());
    let header = header.chain(["bus cycles", "metadata hits", "events"]);
    let mut table = Table::new(header).numbers(1..kinds.len() + 3);
    for run in runs {
        let moved = kinds.iter().map(|kind| or_none(run.bus.bytes(kind), bytes));
        let events = run.events.iter().map(|(name, &n)| format!("{name} {}", count(n)));
        let events = events.collect::<Vec<_>>().join(", ");
        let rest = [count(run.bus.busy_cycles), percent(run.metadata.hit_rate()), events];
        table.row(once(run.scheme.clone()).chain(moved).chain(rest));
    }
    table
}

fn time(runs: &[Run]) -> Table {
    let occurs = |name: &&str| {
        runs.iter().any(|run| run.breakdown.parts().any(|(part, n)| part == *name && n > 0))
    };
    let causes: Vec<_> = runs[0].breakdown.parts().map(|(name, _)| name).filter(occurs).collect();
    let header = ["time", "cycles"].into_iter().chain(causes.iter().copied());
    let mut table = Table::new(header.chain(["then flush", "then check"])).numbers(1..);
    for run in runs {
        let parts = run.breakdown.parts().filter(|(name, _)| causes.contains(name));
        let shares = parts.map(|(_, n)| or_none(n, |n| percent(n as f64 / run.cycles as f64)));
        let closing = [run.closing.flush_cycles, run.closing.check_cycles];
        let cells = [run.scheme.clone(), count(run.cycles)].into_iter().chain(shares);
        table.row(cells.chain(closing.map(|cycles| or_none(cycles, count))));
    }
    table
}

fn ratio(slowdown: f64) -> String {
    format!("{slowdown:.3}")
}

fn or_none(number: u64, show: impl Fn(u64) -> String) -> String {
    if number == 0 { NONE.into() } else { show(number) }
}
