//! The `memward` command, with one more scheme.

#![forbid(unsafe_code)]

mod coarse;

fn main() -> std::process::ExitCode {
    memward_cli::main(memward::Registry::builtin().with(&coarse::COARSE))
}
