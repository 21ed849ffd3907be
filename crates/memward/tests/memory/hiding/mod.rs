//! `hide` and `cryptopage`.

mod bus;
mod failure;
mod forgery;
mod settings;

use memward::backend::Backend;
use memward::rand_core::{Rng, SeedableRng};
use memward::scheme::{Kind, Region};
use memward::{Config, Memory, schemes};
use memward_core::Random;

const LINE: usize = 32;
const CHUNK: u64 = 512;
/// Six chunks, and part of a seventh that ends inside a group.
const SIZE: u64 = 6 * CHUNK + 3 * LINE as u64;

fn hide() -> Config {
    let config = Config::new(SIZE).scheme(&schemes::HIDE).line(LINE).cache(16 * LINE).ways(4);
    config.set("hide.chunk", CHUNK).set("hide.tlb", 2)
}

fn cryptopage() -> Config {
    hide().scheme(&schemes::CRYPTOPAGE).set("cryptopage.node_cache", 2)
}

/// Each scheme and group size, under each way of coming to a permutation.
fn variants() -> Vec<Config> {
    let groups = [1, 2, 4].map(|lines| cryptopage().set("cryptopage.lines_per_mac", lines));
    let configs = groups.into_iter().chain([hide()]).flat_map(|config| {
        [
            config.clone().set("hide.background", false),
            config.clone().cache(0).set("hide.tlb", 0),
            config.clone().cache(2 * LINE).ways(2),
            config.clone().ways(1),
            config,
        ]
    });
    configs.collect()
}

fn memory<B: Backend>(config: &Config, seed: u64, backend: impl FnOnce(u64) -> B) -> Memory<B> {
    let backend = backend(config.backend_len().unwrap());
    Memory::with_rng(backend, config, &mut Random::seed_from_u64(seed)).unwrap()
}

fn region(config: &Config, kind: Kind) -> Region {
    *config.layout().unwrap().regions().iter().find(|region| region.kind() == kind).unwrap()
}

/// One access within a line.
#[derive(Clone, Copy)]
struct Access {
    offset: u64,
    len: usize,
    /// The byte to fill it with, for a write.
    fill: Option<u8>,
}

/// Reads, partial writes and whole-line writes, half of them to a few hot lines.
fn accesses(seed: u64, count: usize) -> impl Iterator<Item = Access> {
    let mut random = Random::seed_from_u64(seed);
    let draw = move || {
        let [hot, line, kind, byte] = random.next_u32().to_le_bytes();
        let line = u64::from(line) % if hot < 128 { 6 } else { SIZE / LINE as u64 };
        let len = if kind % 4 == 0 { 5 } else { LINE };
        Access { offset: line * LINE as u64, len, fill: (kind % 4 < 2).then_some(byte) }
    };
    std::iter::repeat_with(draw).take(count)
}

impl Access {
    /// Does it to both, and checks that a read finds the same in each.
    fn apply<B: Backend>(
        self,
        memory: &mut Memory<B>,
        model: &mut [u8],
    ) -> Result<(), memward::Error<B::Error>> {
        let expected = &mut model[self.offset as usize..][..self.len];
        if let Some(byte) = self.fill {
            expected.fill(byte);
            return memory.write(self.offset, expected);
        }
        let mut found = vec![0; self.len];
        memory.read(self.offset, &mut found)?;
        assert_eq!(found, expected);
        Ok(())
    }
}
