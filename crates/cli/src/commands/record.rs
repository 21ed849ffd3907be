//! `memward record`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use memward::Registry;
use memward_trace::record_program;

use crate::args::output_file;
use crate::output;

/// Traces a program under Valgrind's Lackey, and ends with the program's status
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The compressed trace to write
    #[arg(long, value_name = "FILE", value_parser = output_file())]
    out: PathBuf,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(args: Args, _: &Registry) -> Result<ExitCode> {
    let status = record_program(&args.out, &args.command[0], &args.command[1..])?;
    if !status.success() {
        let out = args.out.display();
        output::warn(format_args!("the program ended with {status}; its trace is in {out}"));
    }
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
}
