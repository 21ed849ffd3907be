//! `memward machine`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use memward::{Registry, schemes};
use memward_sim::Machine;

use crate::args::SetArgs;
use crate::output;

/// Prints a machine as a TOML file to edit
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A built-in machine or a TOML file
    #[arg(value_name = "NAME|FILE", default_value = "modern")]
    name: PathBuf,
    #[command(flatten)]
    set: SetArgs,
}

pub(crate) fn run(args: Args, registry: &Registry) -> Result<ExitCode> {
    let machine = args.set.load(&args.name, registry)?;
    machine.check(&schemes::PLAIN)?;
    // A built-in machine's own text says where each value comes from.
    match Machine::BUILTIN.iter().find(|(name, _)| args.name == Path::new(name)) {
        Some((_, text)) if args.set.assignments.is_empty() => output::print(text)?,
        _ => output::print(&machine.to_toml())?,
    }
    Ok(ExitCode::SUCCESS)
}
