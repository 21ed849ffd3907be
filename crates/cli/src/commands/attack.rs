//! `memward attack`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use memward::Registry;
use memward::scheme::Detection;
use memward_attack::{AttackKind, Row};
use rayon::prelude::*;
use serde::Serialize;

use crate::args::{JobsArgs, SchemeArgs};
use crate::output::OutputArgs;
use crate::table::{NONE, Table, count};

const MAX_TRIALS: u64 = 1_000_000;

const LEGEND: &str = "\
detected  an integrity error, at the latest in the full check that ends the trial
missed    wrong data and no error
delay     accesses that passed from the backend's first wrong answer to the error
";

/// Attacks each scheme and counts what it detects; fails if that is less than it claims
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    schemes: SchemeArgs,
    /// The number of trials of each attack on each scheme
    #[arg(long, value_name = "N", default_value_t = 100)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MAX_TRIALS))]
    trials: u64,
    /// The seed of the keys, accesses and targets
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn run(args: Args, registry: &Registry) -> Result<ExitCode> {
    let schemes = args.schemes.entries(registry)?;
    let cells: Vec<_> = (schemes.iter())
        .flat_map(|&scheme| AttackKind::ALL.iter().map(move |&attack| (scheme, attack)))
        .collect();
    let progress = ProgressBar::new(cells.len() as u64);
    let rows = args.jobs.pool()?.install(|| {
        (cells.par_iter())
            .map(|(scheme, attack)| attack.measure(scheme, args.trials, args.seed))
            .inspect(|_| progress.inc(1))
            .collect::<Result<Vec<_>, _>>()
    });
    progress.finish_and_clear();
    let rows = rows?;

    let results: Vec<_> = rows.iter().map(Results::of).collect();
    let printed =
        args.output.print("results", &results, || format!("{}\n{LEGEND}", table(&results)));
    // A reader that has gone must not turn a contradiction into a success.
    check_claims(&rows)?;
    printed.map(|()| ExitCode::SUCCESS)
}

#[derive(Serialize)]
struct Results {
    scheme: &'static str,
    attack: &'static str,
    trials: u64,
    detected: u64,
    missed: u64,
    harmless: u64,
    detected_after_wrong_data: u64,
    mean_delay: Option<f64>,
    max_delay: Option<u64>,
    measured: Option<String>,
    claimed: Option<String>,
    contradicts_claims: bool,
}

impl Results {
    fn of(row: &Row) -> Self {
        let text = |detection: Option<Detection>| detection.as_ref().map(ToString::to_string);
        Self {
            scheme: row.scheme.name(),
            attack: row.attack.name(),
            trials: row.trials(),
            detected: row.detected,
            missed: row.missed,
            harmless: row.harmless,
            detected_after_wrong_data: row.detected_after_wrong_data,
            mean_delay: row.mean_delay(),
            max_delay: row.max_delay,
            measured: text(row.measured()),
            claimed: text(row.claimed()),
            contradicts_claims: row.contradicts_claims(),
        }
    }
}

fn table(results: &[Results]) -> Table {
    let counts = ["detected", "missed", "harmless", "mean delay", "max delay"];
    let header = ["scheme", "attack"].into_iter().chain(counts).chain(["measured", "claimed", ""]);
    let mut table = Table::new(header).numbers(2..7);
    for row in results {
        table.row([
            row.scheme,
            row.attack,
            &count(row.detected),
            &count(row.missed),
            &count(row.harmless),
            &row.mean_delay.map_or(NONE.into(), |mean| format!("{mean:.1}")),
            &row.max_delay.map_or(NONE.into(), count),
            row.measured.as_deref().unwrap_or(NONE),
            row.claimed.as_deref().unwrap_or(NONE),
            if row.contradicts_claims { "CONTRADICTED" } else { "" },
        ]);
    }
    table
}

fn check_claims(rows: &[Row]) -> Result<()> {
    let contradicted = || rows.iter().filter(|row| row.contradicts_claims());
    let names: Vec<_> =
        contradicted().map(|row| format!("{} under {}", row.scheme.name(), row.attack)).collect();
    if !names.is_empty() {
        let example = contradicted().find_map(|row| row.failure.clone());
        let example = example.map(|failure| format!("\n{}", failure.shrink())).unwrap_or_default();
        bail!("claims are contradicted by {}{}", names.join(", "), example.trim_end());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use memward::ConfigError;
    use memward::scheme::*;

    static BOASTFUL: Entry = Entry::new("boastful", "Stores lines as they are", &build)
        .with_protection(Protection::new(Secrecy::None, Detection::Caught, Detection::Missed));

    struct Bare(Region);

    fn build(setup: &mut Setup) -> Result<Bare, ConfigError> {
        Ok(Bare(setup.layout.add(Kind::DATA, setup.lines, setup.line.bytes())?))
    }

    impl<T: Time> Scheme<T> for Bare {
        fn fetch(
            &mut self,
            bus: &mut Bus<T>,
            _: &mut Cache,
            line: Line,
            into: &mut [u8],
            at: T,
        ) -> Result<Fetched<T>, Fault> {
            bus.read(&self.0, line.0, into, at).map(|_| Fetched::new(Ready::at(at)))
        }

        fn evict(
            &mut self,
            bus: &mut Bus<T>,
            cache: &mut Cache,
            line: Line,
            slot: Slot,
            at: T,
        ) -> Result<(), Fault> {
            bus.write(&self.0, line.0, cache.bytes(slot), at).map(drop)
        }
    }

    #[test]
    fn a_false_claim_fails_with_a_script_that_replays() {
        let cli = crate::Cli::parse_from(["memward", "attack", "--scheme=boastful", "--trials=3"]);
        let error = cli.command.run(&Registry::builtin().with(&BOASTFUL)).unwrap_err().to_string();
        assert!(error.starts_with("claims are contradicted by boastful under spoof, "), "{error}");
        let script = &error[error.find("script 1").unwrap()..];
        assert!(script.parse::<memward_attack::Script>().unwrap().run(&BOASTFUL).is_err());
    }
}
