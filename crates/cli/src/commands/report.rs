//! `memward report`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use memward::Registry;
use memward_sim::sweep::Results;

use crate::output::{self, OutputArgs};
use crate::report::{self, ReportFile};

/// Merges the folders of a sweep into one report, and names what is missing
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A folder that `memward sweep` filled
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// Writes an HTML report, with its charts as SVG and its numbers as CSV in FILE-files/
    #[arg(long, value_name = "FILE.html")]
    report: Option<ReportFile>,
    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn run(args: Args, registry: &Registry) -> Result<ExitCode> {
    let results = Results::load(&args.folders)?;
    results.warnings.iter().for_each(output::warn);
    args.report.iter().try_for_each(|file| file.write(&results, registry))?;
    output::ignore_closed_pipe(report::print(&results, &args.output))?;
    for (point, cause) in results.missing() {
        output::note(format_args!("missing: {point}: {cause}"));
    }
    let (missing, all) = (results.missing().count(), results.points().len());
    ensure!(missing == 0, "{missing} of {all} points are missing");
    Ok(ExitCode::SUCCESS)
}
