//! One scheme's own part of a machine: the core's clock, the last cache level and all beyond it.

mod bus_trace;
mod core;
mod leakage;
mod probe;
pub(crate) mod tenants;

use chacha20::ChaCha20Rng;
use memward::scheme::Entry;
use memward::{Memory, SparseRam, Stats};
use memward_core::{Cycle, Cycles, Meter, Ready};
use rand_core::SeedableRng;

pub(crate) use self::bus_trace::BusTrace;
use self::core::Core;
use self::probe::Probe;
use crate::machine::Hardware;
use crate::request::Request;
use crate::{Breakdown, BusTraffic, Closing, Error, Leakage, Machine};

/// What every write stores. Traces hold no data, and no cost depends on it.
static WRITTEN: [u8; Request::MAX_LEN as usize] = [0xa5; _];

/// The requests that the host hears of together, before they are made.
const LOOK_AHEAD: usize = 32;

/// A core and a protected memory, which take requests.
#[derive(Debug)]
pub(crate) struct Lane {
    core: Core,
    memory: Memory<SparseRam, Probe>,
    /// Where reads go.
    buffer: Vec<u8>,
    warm: Mark,
}

/// The counts at the end of the warm-up.
#[derive(Debug, Default)]
struct Mark {
    slots: Breakdown,
    stats: Stats,
    bus_busy: Cycles,
}

/// What a lane measured.
#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) breakdown: Breakdown,
    pub(crate) closing: Closing,
    pub(crate) stats: Stats,
    pub(crate) bus: BusTraffic,
    pub(crate) leakage: Leakage,
    pub(crate) space_overhead: f64,
}

impl Lane {
    pub(crate) fn new(
        machine: &Machine,
        hardware: &Hardware,
        scheme: &'static Entry,
        seed: u64,
    ) -> Result<Self, Error> {
        Ok(Self {
            core: Core::new(hardware.core),
            memory: new_memory(machine, scheme, seed, Probe::new(hardware))?,
            buffer: vec![0; Request::MAX_LEN as usize],
            warm: Mark::default(),
        })
    }

    pub(crate) fn run(&mut self, requests: &[Request]) -> Result<(), Error> {
        requests.chunks(LOOK_AHEAD).try_for_each(|group| {
            self.memory.warm(group.iter().filter(|it| it.len > 0).map(|request| request.offset));
            group.iter().try_for_each(|request| self.step(request))
        })
    }

    /// Runs to `instruction`, and waits for all that is in flight.
    pub(crate) fn pause(&mut self, instruction: u64) {
        self.core.run_to(instruction);
        self.core.drain();
    }

    /// Leaves all up to `instruction` out of the results, and writes what follows to `bus_trace`.
    pub(crate) fn start_measuring(&mut self, instruction: u64, bus_trace: Option<BusTrace>) {
        self.core.run_to(instruction);
        let stats = self.memory.stats();
        let probe = self.memory.meter_mut();
        self.warm = Mark { slots: self.core.slots(), stats, bus_busy: probe.model.busy().bus };
        probe.observer.leakage = Leakage::default();
        probe.bus_trace = bus_trace;
    }

    /// Runs to `instruction`, the last. Then takes the upper caches' `write_backs`, flushes, and
    /// checks.
    pub(crate) fn finish(
        mut self,
        instruction: u64,
        write_backs: &[Request],
    ) -> Result<Outcome, Error> {
        self.pause(instruction);
        let (breakdown, ended) = (self.core.cycles_since(self.warm.slots), self.core.now());

        let scheme = self.memory.scheme();
        self.run(write_backs)?;
        self.memory.at(self.core.now()).flush().map_err(|error| Error::scheme(scheme, error))?;
        let flushed = self.idle_at(ended);
        let checked = self.memory.at(flushed).check();
        let checked = self.idle_at(checked.map_err(|error| Error::scheme(scheme, error))?);

        let stats = self.memory.stats().since(&self.warm.stats);
        let space_overhead = space_overhead(&self.memory);
        let probe = self.memory.meter_mut();
        probe.bus_trace.take().map(BusTrace::finish).transpose()?;
        Ok(Outcome {
            breakdown,
            closing: Closing {
                flush_cycles: (flushed - ended).0,
                check_cycles: (checked - flushed).0,
            },
            bus: BusTraffic::new(&stats, probe.model.busy().bus.0 - self.warm.bus_busy.0),
            stats,
            leakage: probe.observer.leakage,
            space_overhead,
        })
    }

    #[inline]
    fn step(&mut self, request: &Request) -> Result<(), Error> {
        let timeline = self.core.issue(request);
        let ready = self.access(request, timeline.looked_up)?;
        let model = &self.memory.meter().model;
        self.core.stall(model.blocked_until(), |cause| &mut cause.maintenance);
        self.core.complete(request, timeline, ready);
        self.core.stall(model.queue_free_at(), |cause| &mut cause.background);
        Ok(())
    }

    #[inline]
    fn access(&mut self, request: &Request, at: Cycle) -> Result<Ready<Cycle>, Error> {
        let len = request.len.into();
        let result = match (request.len, request.writes) {
            (0, _) => return Ok(Ready::at(at)),
            (_, false) => self.memory.at(at).read(request.offset, &mut self.buffer[..len]),
            (_, true) => self.memory.at(at).write(request.offset, &WRITTEN[..len]),
        };
        result.map_err(|error| Error::scheme(self.memory.scheme(), error))
    }

    fn idle_at(&self, earliest: Cycle) -> Cycle {
        self.memory.meter().model.idle_at().max(earliest)
    }
}

/// An empty memory under `scheme`, with keys that follow from `seed`.
pub(crate) fn new_memory<M: Meter<Time = Cycle>>(
    machine: &Machine,
    scheme: &'static Entry,
    seed: u64,
    meter: M,
) -> Result<Memory<SparseRam, M>, Error> {
    let (config, mut rng) = (machine.config(scheme)?, ChaCha20Rng::seed_from_u64(seed));
    Memory::with_meter(SparseRam::new(u64::MAX), &config, &mut rng, meter)
        .map_err(|error| Error::scheme(scheme, error))
}

/// The bytes of metadata for each byte of data.
pub(crate) fn space_overhead(memory: &Memory<SparseRam, impl Meter>) -> f64 {
    memory.layout().size().saturating_sub(memory.size()) as f64 / memory.size() as f64
}
