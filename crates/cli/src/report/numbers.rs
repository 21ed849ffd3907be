//! A report's numbers, as rows for JSON and CSV and as tables.

use std::collections::BTreeMap;
use std::iter::once;

use anyhow::Result;
use memward_sim::Run;
use memward_sim::sweep::{Grid, Results};
use serde::Serialize;

use super::{baseline, describe};
use crate::output::OutputArgs;
use crate::table::{NONE, Table, printable};

pub(super) const MEAN: &str = "geometric mean";

/// A run, and where in the experiment it stands.
#[derive(Debug, Serialize)]
pub(super) struct PlacedRun<'a> {
    trace_name: &'a str,
    scheme_name: &'a str,
    axes: &'a BTreeMap<String, String>,
    weight: f64,
    #[serde(flatten)]
    run: &'a Run,
}

/// One number of a table of slowdowns.
#[derive(Debug, Serialize)]
pub(super) struct Slowdown<'a> {
    trace_name: &'a str,
    scheme_name: &'a str,
    axes: &'a BTreeMap<String, String>,
    slowdown: Option<f64>,
}

/// Prints every run as JSON or CSV, or a table of slowdowns for each combination of settings.
pub(crate) fn print(results: &Results, output: &OutputArgs) -> Result<()> {
    output.print("runs", &runs(results), || {
        let baseline = baseline(results);
        let text = |grid: &Grid| {
            let (header, rows) = cells(grid);
            let mut table = Table::new(header.iter().map(|title| printable(title))).numbers(1..);
            rows.into_iter().for_each(|row| table.row(row));
            let with = if grid.axes.is_empty() { "" } else { " with " };
            let title = format!("Slowdown over {baseline}{with}{}", describe(&grid.axes));
            format!("{}\n\n{table}", printable(&title))
        };
        results.grids().iter().map(text).collect::<Vec<_>>().join("\n")
    })
}

pub(super) fn runs(results: &Results) -> Vec<PlacedRun<'_>> {
    let placed = results.runs().map(|(point, run)| PlacedRun {
        trace_name: &point.trace_name,
        scheme_name: &point.scheme_name,
        axes: &point.axes,
        weight: point.weight,
        run,
    });
    placed.collect()
}

pub(super) fn slowdowns(grids: &[Grid]) -> Vec<Slowdown<'_>> {
    let mut all = Vec::new();
    for grid in grids {
        for (trace_name, column) in columns(grid) {
            all.extend(grid.rows.iter().zip(column).map(|(row, slowdown)| Slowdown {
                trace_name,
                scheme_name: &row.scheme,
                axes: &grid.axes,
                slowdown,
            }));
        }
    }
    all
}

/// Each scheme's slowdown on each trace, after their mean if there are several.
pub(super) fn columns(grid: &Grid) -> Vec<(&str, Vec<Option<f64>>)> {
    let traces = &grid.traces;
    let mean = (traces.len() > 1).then(|| (MEAN, grid.rows.iter().map(|row| row.mean).collect()));
    let of_trace = traces.iter().map(String::as_str).enumerate().map(|(index, trace)| {
        (trace, grid.rows.iter().map(|row| Some(row.costs[index].as_ref()?.slowdown)).collect())
    });
    mean.into_iter().chain(of_trace).collect()
}

/// The header and the rows of a table of slowdowns.
pub(super) fn cells(grid: &Grid) -> (Vec<&str>, Vec<Vec<String>>) {
    let columns = columns(grid);
    let rows = grid.rows.iter().enumerate().map(|(index, row)| {
        let show = |slowdown: Option<f64>| slowdown.map_or(NONE.into(), |it| format!("{it:.3}"));
        once(row.scheme.clone()).chain(columns.iter().map(|(_, of)| show(of[index]))).collect()
    });
    (once("scheme").chain(columns.iter().map(|&(title, _)| title)).collect(), rows.collect())
}
