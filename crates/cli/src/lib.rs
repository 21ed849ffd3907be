//! The `memward` command, as a library.
//!
//! A program that calls [`main`] with schemes of its own in the registry has every subcommand for
//! them:
//!
//! ```no_run
//! # use memward::schemes::PLAIN as MY_SCHEME;
//! fn main() -> std::process::ExitCode {
//!     memward_cli::main(memward::Registry::builtin().with(&MY_SCHEME))
//! }
//! ```

#![forbid(unsafe_code)]

mod args;
mod commands;
mod output;
mod progress;
mod report;
mod table;

use std::process::ExitCode;

use clap::Parser;
use memward::Registry;

/// Measures what it costs to keep memory secret and tamper-evident.
#[derive(Debug, Parser)]
#[command(name = "memward", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs the subcommand that the process's arguments name, with the schemes in `registry`.
///
/// A failure is one message on standard error and status 1. Arguments that make no sense end the
/// process with status 2.
pub fn main(registry: Registry) -> ExitCode {
    match Cli::parse().command.run(&registry) {
        Ok(status) => status,
        // The reader, such as `head`, has all it wants.
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            format!("error: {error:#}").lines().for_each(output::note);
            ExitCode::FAILURE
        }
    }
}
