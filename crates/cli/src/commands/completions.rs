//! `memward completions`.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use memward::Registry;

use crate::{Cli, output};

/// Prints a script that completes commands and flags in a shell
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    shell: Shell,
}

pub(crate) fn run(args: Args, _: &Registry) -> Result<ExitCode> {
    // A researcher's own command has another name.
    let program = PathBuf::from(env::args_os().next().unwrap_or_default());
    let name = program.file_stem().and_then(|name| name.to_str()).unwrap_or("memward");
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), name, &mut script);
    output::print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
