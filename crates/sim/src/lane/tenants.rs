//! A lane whose memory is that of a XOM processor, with a tenant for each trace.

use chacha20::ChaCha20Rng;
use memward::scheme::{Entry, Value};
use memward::{Key, SparseRam, schemes};
use memward_compartment::os::{Os, Pager, Process};
use memward_compartment::{
    Config, Image, Processor, ProcessorKey, Program, Scheme, Tenant, VirtualAddress,
};
use memward_core::{Cycle, Ready};
use rand_core::SeedableRng;

use super::core::Core;
use super::probe::Probe;
use super::{Outcome, WRITTEN};
use crate::machine::Hardware;
use crate::request::Request;
use crate::{Breakdown, BusTraffic, Closing, Error, Machine};

/// So many that no page is ever swapped out.
const FRAMES: u64 = 1 << 48;

type Failure = Box<dyn std::error::Error>;

/// A core, and the real OS and processor.
#[derive(Debug)]
pub(crate) struct Tenants {
    scheme: Scheme,
    core: Core,
    os: Os<SparseRam, Probe>,
    programs: Vec<(Program, Image)>,
    /// Each program's process, from its first quantum on.
    processes: Vec<Option<(Process, Tenant)>>,
    buffer: Vec<u8>,
    space_overhead: f64,
}

impl Tenants {
    /// A machine for `count` tenants, with `key_table` entries in each of its key tables.
    pub(crate) fn new(
        machine: &Machine,
        scheme: Scheme,
        count: usize,
        key_table: usize,
        seed: u64,
    ) -> Result<Self, Error> {
        let hardware = Hardware::of(machine)?;
        // Each tenant has a private space and a public one, and the kernel has its own.
        let (space_size, spaces) = (hardware.memory.next_power_of_two(), 2 * count as u64 + 1);
        let (geometry, line) = (hardware.last.geometry, hardware.last.unit as usize);
        let mut config = Config::new(space_size, spaces).scheme(scheme);
        config = config.compartment_keys(key_table).register_keys(key_table);
        config = config.line(line).cache(geometry.entries() * line).ways(geometry.ways());
        config =
            config.policy(hardware.last.policy).counter_cache(counter_cache(machine)? as usize);
        let data = (space_size * spaces) as f64;
        let space_overhead = config.layout()?.size() as f64 / data - 1.0;

        let probe = Probe::new(&hardware);
        let boot = || {
            let rng = &mut ChaCha20Rng::seed_from_u64(seed);
            let key = ProcessorKey::new(&Key::generate(rng)?);
            let pager = Pager::new(SparseRam::new(u64::MAX), &config, FRAMES)?;
            let os = Os::new(Processor::with_meter(pager, &config, &key, rng, probe)?)?;
            let programs = (0..count).map(|_| {
                let program = Program::new(Key::generate(rng)?);
                let image = program.seal(VirtualAddress(0), &[], key.public(), rng)?;
                Ok((program, image))
            });
            Ok((os, programs.collect::<Result<_, Failure>>()?))
        };
        let (os, programs) = boot().map_err(|cause| failed(scheme, cause))?;
        let (core, buffer) = (Core::new(hardware.core), vec![0; Request::MAX_LEN as usize]);
        let processes = vec![None; count];
        Ok(Self { scheme, core, os, programs, processes, buffer, space_overhead })
    }

    /// Makes the requests of tenant `number`, switching to it first if it is not inside.
    pub(crate) fn run(&mut self, number: usize, requests: &[Request]) -> Result<(), Error> {
        self.try_run(number, requests).map_err(|cause| failed(self.scheme, cause))
    }

    /// Ends the quantum of tenant `number` at `instruction`, with `xexit`.
    pub(crate) fn exit(&mut self, number: usize, instruction: u64) -> Result<(), Error> {
        self.try_exit(number, instruction).map_err(|cause| failed(self.scheme, cause))
    }

    /// Flushes. What the OS did is among the events.
    pub(crate) fn finish(mut self) -> Result<Outcome, Error> {
        let (breakdown, ended) = (self.core.cycles_since(Breakdown::default()), self.core.now());
        let (costs, processor) = (self.os.stats(), self.os.processor_mut());
        processor
            .trap()
            .and_then(|_| processor.clear_caches())
            .map_err(|e| failed(self.scheme, e.into()))?;

        let (mut stats, probe) = (processor.stats(), processor.meter());
        for (count, cycles, cost) in [
            ("switches", "switch_cycles", costs.switches),
            ("allocations", "allocation_cycles", costs.allocations),
            ("reclaims", "reclaim_cycles", costs.reclaims),
        ] {
            stats.events.extend([(count, cost.count), (cycles, cost.cycles.0)]);
        }
        Ok(Outcome {
            breakdown,
            closing: Closing { flush_cycles: (probe.model.idle_at() - ended).0, check_cycles: 0 },
            bus: BusTraffic::new(&stats, probe.model.busy().bus.0),
            stats,
            leakage: probe.observer.leakage,
            space_overhead: self.space_overhead,
        })
    }

    fn try_run(&mut self, number: usize, requests: &[Request]) -> Result<(), Failure> {
        let tenant = self.enter(number)?;
        for request in requests {
            let timeline = self.core.issue(request);
            let processor = self.os.processor_mut();
            processor.set_now(timeline.looked_up);
            let (address, bytes) =
                (VirtualAddress(request.offset), &mut self.buffer[..request.len.into()]);
            let ready = match (request.len, request.writes) {
                (0, _) => Ready::at(timeline.looked_up),
                (_, false) => processor.inside(&tenant)?.read(address, bytes)?,
                (_, true) => processor.inside(&tenant)?.write(address, &WRITTEN[..bytes.len()])?,
            };
            self.core.complete(request, timeline, ready);
            self.core.stall(processor.meter().model.queue_free_at(), |cause| &mut cause.background);
        }
        Ok(())
    }

    fn try_exit(&mut self, number: usize, instruction: u64) -> Result<(), Failure> {
        let tenant = self.enter(number)?;
        self.core.run_to(instruction);
        self.core.drain();
        self.os.processor_mut().set_now(self.core.now());
        self.os.processor_mut().inside(&tenant)?.xexit()?;
        self.wait_for(self.os.processor().now());
        Ok(())
    }

    fn enter(&mut self, number: usize) -> Result<Tenant, Failure> {
        let known = self.processes[number].clone();
        if let Some((_, tenant)) = &known
            && self.os.processor_mut().inside(tenant).is_ok()
        {
            return Ok(tenant.clone());
        }
        self.os.processor_mut().set_now(self.core.now());
        let (program, image) = &self.programs[number];
        let process = known.map_or_else(|| self.os.spawn(image), |(process, _)| Ok(process))?;
        let tenant = program.tenant(process.space());
        self.processes[number] = Some((process, tenant.clone()));
        self.os.enter(process)?;
        self.wait_for(self.os.processor().now());
        Ok(tenant)
    }

    fn wait_for(&mut self, os: Cycle) {
        self.core.stall(os, |cause| &mut cause.maintenance);
    }
}

/// The scheme for one tenant that makes the same claims as `scheme`.
pub(crate) fn counterpart(scheme: Scheme) -> &'static Entry {
    if scheme == Scheme::Xom { &schemes::XOM } else { &schemes::BONSAI }
}

/// The machine's `counters.cache`.
pub(crate) fn counter_cache(machine: &Machine) -> Result<u64, Error> {
    match machine.value(schemes::BONSAI.setting("counters.cache")?) {
        Value::Number(bytes) => Ok(bytes),
        _ => unreachable!("counters.cache is a size"),
    }
}

fn failed(scheme: Scheme, cause: Failure) -> Error {
    Error::Scheme { scheme: scheme.name(), cause: cause.to_string() }
}
