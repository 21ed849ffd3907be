//! A processor with tenants on it, and short ways to drive it.

use memward::backend::{Adversary, Extent};
use memward::scheme::Keys;
use memward::{Key, SparseRam};
use memward_core::Random;

use crate::os::Context;
use crate::*;

pub(super) const R: [Register; 32] = Register::GENERAL;
pub(super) const START: VirtualAddress = VirtualAddress(0x1000);
pub(super) const CONTEXTS: [Context; 2] =
    [Context(VirtualAddress(0)), Context(VirtualAddress(Context::LEN))];

pub(super) type Hostile = Adversary<SparseRam>;

pub(super) fn rng(seed: u8) -> Random {
    Keys::new(Key::from_bytes(&[seed; 32])).random("test")
}

pub(super) fn processor_key() -> ProcessorKey {
    ProcessorKey::new(&Key::from_bytes(&[0xcc; 32]))
}

pub(super) fn config() -> Config {
    Config::new(1 << 20, 64).cache(4096).counter_cache(4096)
}

/// A program whose image holds the word `100 + number` at [`START`].
pub(super) fn program(number: u8) -> (Program, Image) {
    let program = Program::new(Key::from_bytes(&[number; 32]));
    let contents = (100 + u64::from(number)).to_le_bytes();
    let image = program.seal(START, &contents, processor_key().public(), &mut rng(number));
    (program, image.unwrap())
}

pub(super) struct Rig {
    pub(super) cpu: Processor<Hostile>,
    pub(super) adversary: Hostile,
    pub(super) public: Space,
}

pub(super) struct Loaded {
    pub(super) code: Tenant,
    pub(super) image: Image,
    pub(super) space: Space,
    pub(super) id: XomId,
}

impl Rig {
    pub(super) fn new(config: &Config) -> Self {
        Self::booted(config, 0)
    }

    pub(super) fn booted(config: &Config, seed: u8) -> Self {
        let adversary = Adversary::new(SparseRam::new(u64::MAX));
        let cpu = Processor::new(adversary.clone(), config, &processor_key(), &mut rng(seed));
        let mut cpu = cpu.unwrap();
        let public = cpu.create_space().unwrap();
        cpu.select_space(public).unwrap();
        Self { cpu, adversary, public }
    }

    /// A machine on which program 0 is running, with 10 and 11 in its first two registers.
    pub(super) fn running(config: &Config) -> (Self, Loaded) {
        let mut rig = Self::new(config);
        let tenant = rig.load(0, 0);
        let mut inside = rig.enter(&tenant);
        inside.set(R[0], 10).and(inside.set(R[1], 11)).unwrap();
        (rig, tenant)
    }

    pub(super) fn load(&mut self, number: u8, slot: usize) -> Loaded {
        self.cpu.trap().unwrap();
        let ((program, image), space) = (program(number), self.cpu.create_space().unwrap());
        let id = self.cpu.xalloc(KeySlot(slot), &image, space).unwrap();
        Loaded { code: program.tenant(space), image, space, id }
    }

    pub(super) fn xentr(&mut self, tenant: &Loaded) {
        self.cpu.trap().unwrap();
        self.cpu.return_to_user().and(self.cpu.xentr(tenant.id)).unwrap();
    }

    pub(super) fn enter(&mut self, tenant: &Loaded) -> Inside<'_, Hostile> {
        self.xentr(tenant);
        self.inside(tenant)
    }

    pub(super) fn inside(&mut self, tenant: &Loaded) -> Inside<'_, Hostile> {
        self.cpu.inside(&tenant.code).unwrap()
    }

    pub(super) fn resume(&mut self, tenant: &Loaded) -> Inside<'_, Hostile> {
        self.cpu.resume(tenant.id).unwrap();
        self.inside(tenant)
    }

    /// Traps, and saves the first two registers.
    pub(super) fn save(&mut self, context: usize) {
        self.cpu.trap().unwrap();
        R[..2]
            .iter()
            .for_each(|&register| CONTEXTS[context].save(&mut self.cpu, register).unwrap());
    }

    pub(super) fn clear_caches(&mut self) {
        self.cpu.trap().and(self.cpu.clear_caches()).unwrap();
    }

    /// The line at `address` and its tag, as they are stored.
    pub(super) fn stored(&self, space: Space, address: VirtualAddress) -> Stored {
        let extents = self.cpu.locate(space, address).unwrap();
        extents.map(|extent| self.adversary.peek(extent).unwrap())
    }

    pub(super) fn plant(&self, space: Space, address: VirtualAddress, stored: &Stored) {
        let extents: [Extent; 2] = self.cpu.locate(space, address).unwrap();
        for (extent, bytes) in extents.into_iter().zip(stored) {
            self.adversary.poke(extent.at, bytes).unwrap();
        }
    }
}

pub(super) type Stored = [alloc::vec::Vec<u8>; 2];

pub(super) fn word<B: memward::Backend>(
    inside: &mut Inside<B>,
    address: VirtualAddress,
) -> Result<u64, Error<B::Error>> {
    let mut bytes = [0; 8];
    inside.read(address, &mut bytes).map(|_| u64::from_le_bytes(bytes))
}

pub(super) fn is_tampering<T, E>(result: Result<T, Error<E>>) -> bool {
    matches!(result, Err(Error::Memory(memward::Error::Tampered(_))))
}
