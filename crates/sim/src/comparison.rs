//! From what the fronts and the lanes counted to the results.

use std::ops::{Add, Sub};

use memward::scheme::Protection;
use memward_trace::{Position, Trace};

use crate::front::Front;
use crate::lane::Outcome;
use crate::machine::Hardware;
use crate::{Caches, Options, Resolved, Run};

/// The results for one trace, or for traces that share a machine.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// One for each scheme, in the order asked for.
    pub runs: Vec<Run>,
    /// What the user should hear about the trace.
    pub warnings: Vec<String>,
}

/// What all runs of a comparison have in common.
pub(crate) struct Common<'a> {
    pub(crate) fronts: &'a [Front<'a>],
    pub(crate) hardware: &'a Hardware,
    pub(crate) options: &'a Options,
    /// The fronts' counts at the end of the warm-up.
    pub(crate) warm: Caches,
    pub(crate) baseline_cycles: u64,
}

impl Common<'_> {
    pub(crate) fn run(
        &self,
        scheme: &str,
        protection: Protection,
        machine: Resolved,
        outcome: Outcome,
    ) -> Run {
        let Self { fronts, hardware, options, warm, baseline_cycles } = *self;
        let traces = || fronts.iter().map(Front::trace);
        let upper = fronts.iter().fold(Caches::default(), |sum, it| sum.zip(it.caches(), u64::add));
        let (upper, last) = (upper.zip(warm, u64::sub), outcome.stats.cache.into());
        let cycles = outcome.breakdown.total();
        Run {
            trace: name(fronts),
            behind_caches: traces().any(|trace| trace.position() == Position::BehindCaches),
            scheme: scheme.to_owned(),
            baseline: options.baseline.name().to_owned(),
            machine,
            seed: options.seed,
            warmup: options.warmup,
            instructions: fronts.iter().map(Front::instructions).sum::<u64>() - options.warmup,
            instructions_assumed: !traces().all(Trace::counts_instructions),
            cycles,
            baseline_cycles,
            slowdown: cycles as f64 / baseline_cycles as f64,
            breakdown: outcome.breakdown,
            closing: outcome.closing,
            caches: match hardware.middle {
                Some(_) => Caches { l3: last, ..upper },
                None => Caches { l2: last, ..upper },
            },
            metadata: outcome.stats.metadata.into(),
            bus: outcome.bus,
            events: outcome.stats.events.iter().map(|&(name, n)| (name.to_owned(), n)).collect(),
            leakage: outcome.leakage,
            space_overhead: outcome.space_overhead,
            protection: protection.into(),
        }
    }

    pub(crate) fn comparison(&self, runs: Vec<Run>) -> Comparison {
        Comparison { runs, warnings: self.fronts.iter().flat_map(Front::warnings).collect() }
    }
}

/// What results and messages call the traces of `fronts`.
pub(crate) fn name(fronts: &[Front]) -> String {
    fronts.iter().map(|front| front.trace().name()).collect::<Vec<_>>().join(" + ")
}
