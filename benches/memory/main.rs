//! The default scheme beside ring's AES-GCM and beside memcpy, on 256 MiB that has all been written.

mod contenders;
mod patterns;

use std::cell::LazyCell;

use contenders::{Contender, Memcpy, Ring};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, Throughput};
use memward::{Config, Ram};
use patterns::{LINES, PAGES, Pattern, SIZE, filled};

fn main() {
    let mut criterion = memward_benches::criterion();
    compare(&mut criterion, LINES, 64, Config::new(SIZE));
    // A pager owns its frames, so it wants no data cache.
    compare(&mut criterion, PAGES, 4096, Config::new(SIZE).cache(0));
    criterion.final_summary();
}

fn compare(criterion: &mut Criterion, patterns: &[Pattern], line: usize, config: Config) {
    // Lazily, so that a filtered run fills only what it times.
    let mut memward = LazyCell::new(|| filled(contenders::memward(&config.line(line))));
    let mut ring = LazyCell::new(|| filled(Ring::new(SIZE, line)));
    let mut memcpy = LazyCell::new(|| filled(Memcpy(Ram::new(SIZE))));
    for pattern in patterns {
        let mut group = criterion.benchmark_group(pattern.name);
        group.throughput(Throughput::Bytes(pattern.len as u64));
        time(&mut group, "memward", pattern, &mut memward);
        time(&mut group, "ring", pattern, &mut ring);
        time(&mut group, "memcpy", pattern, &mut memcpy);
    }
}

fn time<C: Contender>(
    group: &mut BenchmarkGroup<WallTime>,
    id: &str,
    pattern: &Pattern,
    contender: &mut LazyCell<C, impl FnOnce() -> C>,
) {
    // The offsets go on from sample to sample, so that no sample finds the last one's lines cached.
    let mut cursor = patterns::Cursor::default();
    group.bench_function(id, |bencher| bencher.iter(pattern.caller(&mut **contender, &mut cursor)));
}
