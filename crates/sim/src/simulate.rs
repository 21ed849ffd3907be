//! Running one trace under many schemes.

use std::cmp::Reverse;
use std::mem;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use memward::scheme::Entry;
use memward::{ConfigError, schemes};
use memward_trace::Trace;
use rayon::prelude::*;

use crate::comparison::Common;
use crate::front::Front;
use crate::lane::{BusTrace, Lane, Outcome};
use crate::machine::Hardware;
use crate::request::Request;
use crate::{Caches, Comparison, Error, Machine};

/// How to run a trace.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The scheme that slowdowns are relative to. It is run whether or not it is asked for.
    pub baseline: &'static Entry,
    /// The instructions to run before measuring.
    pub warmup: u64,
    /// The most instructions to measure.
    pub limit: Option<u64>,
    /// The seed of the keys and of random placement.
    pub seed: u64,
    /// Where to write the first scheme's bus traffic, as a Ramulator memory trace. A file of that
    /// name is replaced.
    pub bus_trace: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self { baseline: &schemes::PLAIN, warmup: 0, limit: None, seed: 0, bus_trace: None }
    }
}

impl Options {
    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        match self.limit {
            Some(0) => Err(ConfigError::new("limit", "must be at least 1")),
            _ => Ok(()),
        }
    }
}

/// How far a simulation has come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The instructions read so far.
    pub instructions: u64,
    /// The share that is done, from 0 to 1; unknown for a pipe with no limit.
    pub fraction: Option<f64>,
}

/// Runs `trace` under each of `schemes`, and tells `progress` now and then.
///
/// The trace is read and filtered once, on this thread, while the schemes run on the current
/// `rayon` pool. The results do not depend on its size. Each scheme holds real data, and so takes
/// the host's RAM for its caches and for every page that the trace writes.
///
/// # Errors
/// If a scheme cannot run on the machine (see [`Machine::check`]) or fails, the limit is zero, the
/// bus trace cannot be written, or the trace cannot be read, outgrows `memory.size` or ends within
/// the warm-up.
pub fn simulate(
    trace: &mut Trace,
    machine: &Machine,
    schemes: &[&'static Entry],
    options: &Options,
    mut progress: impl FnMut(Progress),
) -> Result<Comparison, Error> {
    options.check()?;
    let mut entries = schemes.to_vec();
    let is_baseline = |entry: &&Entry| entry.name() == options.baseline.name();
    let baseline = schemes.iter().position(is_baseline).unwrap_or_else(|| {
        entries.push(options.baseline);
        schemes.len()
    });

    let hardware = Hardware::of(machine)?;
    let lane = |&entry| Lane::new(machine, &hardware, entry, options.seed).map(Worker::new);
    let mut pipeline = Pipeline {
        workers: entries.iter().map(lane).collect::<Result<_, _>>()?,
        front: Front::new(trace, &hardware, options.seed),
        end: options.limit.map_or(MAX_INSTRUCTIONS, |limit| options.warmup.saturating_add(limit)),
        progress: &mut progress,
    };
    let bus_trace = options.bus_trace.as_deref().map(BusTrace::create).transpose()?;
    if options.warmup > 0 {
        pipeline.run_to(options.warmup)?;
    }
    let warm = pipeline.start_measuring(bus_trace);
    pipeline.run_to(pipeline.end)?;
    let (front, outcomes) = pipeline.finish(options)?;

    let baseline_cycles = outcomes[baseline].breakdown.total();
    let common = Common { fronts: &[front], hardware: &hardware, options, warm, baseline_cycles };
    let runs = schemes.iter().zip(outcomes).map(|(scheme, outcome)| {
        common.run(scheme.name(), scheme.protection(), machine.resolve(scheme), outcome)
    });
    Ok(common.comparison(runs.collect()))
}

/// A run ends here at the latest, so that no clock can overflow.
pub(crate) const MAX_INSTRUCTIONS: u64 = 1 << 56;

/// Long rounds keep each lane's memory in the host's caches for longer. They grow from the first
/// of these lengths to the second, but only while they are quick enough for progress to show.
const ROUND_REQUESTS: (usize, usize) = (1 << 12, 1 << 18);
const ROUND_TIME: Duration = Duration::from_millis(600);

/// The front makes one round of requests while the lanes work through the round before.
struct Pipeline<'a, 'b> {
    front: Front<'a>,
    workers: Vec<Worker>,
    /// The last instruction to run.
    end: u64,
    progress: &'b mut dyn FnMut(Progress),
}

struct Worker {
    lane: Lane,
    /// How long its last round took. The slowest start first, so that threads end together.
    took: Duration,
    result: Result<(), Error>,
}

impl<'a> Pipeline<'a, '_> {
    fn run_to(&mut self, until: u64) -> Result<(), Error> {
        let until = until.min(MAX_INSTRUCTIONS);
        let (mut current, mut next) = (Vec::new(), Vec::new());
        let (mut more, mut count) = (true, ROUND_REQUESTS.0);
        while more || !current.is_empty() {
            let start = Instant::now();
            let mut workers: Vec<_> = self.workers.iter_mut().collect();
            workers.sort_by_key(|worker| Reverse(worker.took));
            next.clear();
            more = rayon::in_place_scope_fifo(|scope| {
                let requests = &current;
                workers.into_iter().for_each(|worker| scope.spawn_fifo(|_| worker.run(requests)));
                if more { self.front.fill(&mut next, count, until) } else { Ok(false) }
            })?;
            let take_result = |worker: &mut Worker| mem::replace(&mut worker.result, Ok(()));
            self.workers.iter_mut().try_for_each(take_result)?;
            mem::swap(&mut current, &mut next);
            self.report();
            if start.elapsed() < ROUND_TIME {
                count = (2 * count).min(ROUND_REQUESTS.1);
            }
        }
        Ok(())
    }

    /// Ends the warm-up, and returns the front's counts so far.
    fn start_measuring(&mut self, mut bus_trace: Option<BusTrace>) -> Caches {
        for worker in &mut self.workers {
            worker.lane.start_measuring(self.front.instructions(), bus_trace.take());
        }
        self.front.caches()
    }

    fn finish(mut self, options: &Options) -> Result<(Front<'a>, Vec<Outcome>), Error> {
        let instructions = self.front.instructions();
        if instructions <= options.warmup {
            let trace = self.front.trace().name().to_owned();
            return Err(Error::TooShort { trace, instructions });
        }
        let mut write_backs = Vec::new();
        self.front.flush(&mut write_backs)?;
        let workers = self.workers.into_par_iter().with_max_len(1);
        let outcomes = workers.map(|worker| worker.lane.finish(instructions, &write_backs));
        Ok((self.front, outcomes.collect::<Result<_, _>>()?))
    }

    fn report(&mut self) {
        let (instructions, of_trace) =
            (self.front.instructions(), self.front.trace().fraction_read());
        let of_limit = (self.end < MAX_INSTRUCTIONS).then(|| instructions as f64 / self.end as f64);
        let fraction = of_trace.into_iter().chain(of_limit).reduce(f64::max);
        (self.progress)(Progress { instructions, fraction });
    }
}

impl Worker {
    fn new(lane: Lane) -> Self {
        Self { lane, took: Duration::ZERO, result: Ok(()) }
    }

    fn run(&mut self, requests: &[Request]) {
        let start = Instant::now();
        self.result = self.lane.run(requests);
        self.took = start.elapsed();
    }
}
