//! A random access to a line under each scheme, and under the default one as its capacity grows.

use std::cell::LazyCell;

use criterion::Criterion;
use memward::{Backend, Config, Memory, Ram, Registry, SparseRam};
use memward_benches::Scatter;

const LINE: u64 = 64;

fn main() {
    let mut criterion = memward_benches::criterion();
    for entry in Registry::builtin().entries() {
        let config = Config::new(16 << 20).scheme(entry).allow_deferred_checks();
        let lines = (0..16 << 20).step_by(LINE as usize).collect();
        time(&mut criterion, "scheme", entry.name(), || filled(Ram::new, &config, lines));
    }
    // The same number of lines, spread ever more thinly, so that only the tree grows.
    for (name, log2) in [("1MiB", 20), ("32MiB", 25), ("1GiB", 30), ("32GiB", 35), ("1TiB", 40)] {
        let (config, mut scatter) = (Config::new(1 << log2), Scatter::default());
        let share = (1 << log2) / (16 << 10);
        let lines = (0..16 << 10).map(|i| i * share + scatter.below(share / LINE) * LINE).collect();
        time(&mut criterion, "capacity", name, || filled(SparseRam::new, &config, lines));
    }
    criterion.final_summary();
}

/// A memory in which the lines at `offsets` have been written, and those offsets.
fn filled<B: Backend>(
    backend: fn(u64) -> B,
    config: &Config,
    offsets: Vec<u64>,
) -> (Memory<B>, Vec<u64>) {
    let mut memory = Memory::new(backend(config.backend_len().unwrap()), config).unwrap();
    offsets.iter().for_each(|&offset| memory.write(offset, &[1; LINE as usize]).unwrap());
    memory.flush().unwrap();
    (memory, offsets)
}

fn time<B: Backend>(
    criterion: &mut Criterion,
    group: &str,
    id: &str,
    build: impl FnOnce() -> (Memory<B>, Vec<u64>),
) {
    let (mut built, mut scatter, mut line) =
        (LazyCell::new(build), Scatter::default(), [0; LINE as usize]);
    for (access, write) in [("read", false), ("write", true)] {
        criterion.benchmark_group(format!("{group}_{access}")).bench_function(id, |bencher| {
            let (memory, offsets) = &mut *built;
            bencher.iter(|| {
                let offset = offsets[scatter.below(offsets.len() as u64) as usize];
                if write { memory.write(offset, &line) } else { memory.read(offset, &mut line) }
                    .unwrap();
            });
        });
    }
}
