//! The `memward` command, with the built-in schemes.

#![forbid(unsafe_code)]

fn main() -> std::process::ExitCode {
    memward_cli::main(memward::Registry::builtin())
}
