//! The meter of a run.

use memward_core::{Arrival, Blocks, Cycle, Cycles, Meter, Transfer};
use memward_cost::CycleModel;

use super::bus_trace::BusTrace;
use super::leakage::Observer;
use crate::machine::Hardware;

/// The cycle model, with those who listen in on its bus.
#[derive(Debug)]
pub(super) struct Probe {
    pub(super) model: CycleModel,
    pub(super) observer: Observer,
    pub(super) bus_trace: Option<BusTrace>,
}

impl Probe {
    pub(super) fn new(hardware: &Hardware) -> Self {
        let observer = Observer::new(hardware.last.unit);
        Self { model: hardware.model.clone(), observer, bus_trace: None }
    }
}

impl Meter for Probe {
    type Time = Cycle;

    fn transfer(&mut self, transfer: &Transfer, ready: Cycle) -> Arrival<Cycle> {
        self.observer.watch(transfer);
        if let Some(bus_trace) = &mut self.bus_trace {
            bus_trace.record(transfer);
        }
        self.model.transfer(transfer, ready)
    }

    fn aes(&mut self, blocks: Blocks, ready: Arrival<Cycle>) -> Cycle {
        self.model.aes(blocks, ready)
    }

    fn hash(&mut self, bytes: usize, ready: Cycle) -> Cycle {
        self.model.hash(bytes, ready)
    }

    fn xor(&mut self, ready: Cycle) -> Cycle {
        self.model.xor(ready)
    }

    fn work(&mut self, cycles: Cycles, ready: Cycle) -> Cycle {
        self.model.work(cycles, ready)
    }

    fn set_background(&mut self, background: bool) {
        self.model.set_background(background);
    }

    fn set_blocking(&mut self, blocking: bool) {
        self.model.set_blocking(blocking);
    }
}
