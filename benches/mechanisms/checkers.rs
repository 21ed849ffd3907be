//! The multiset hash, and chunk permutation.

use std::cell::LazyCell;
use std::hint::black_box;

use criterion::Criterion;
use lthash_rs::{LtHash, LtHash16};
use memward::{Config, Memory, Ram, schemes};
use memward_benches::Scatter;
use memward_loghash::MultisetHash;
use oram::{BlockValue, DefaultOram, Oram};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::keys;

pub(crate) fn bench(criterion: &mut Criterion) {
    multiset(criterion);
    hidden_read(criterion);
}

/// The peer has no key, and so needs a sum of 2 KiB.
fn multiset(criterion: &mut Criterion) {
    let (mut group, element) = (criterion.benchmark_group("multiset_insert"), [1; 80]);
    let mut ours = MultisetHash::new(keys().key("bench"));
    group.bench_function("memward", |b| b.iter(|| ours.insert(black_box(&element))));
    let mut peer = LtHash16::<sha3::Shake128>::new();
    group.bench_function("lthash_rs", |b| b.iter(|| peer.insert(black_box(&element))));
    black_box((ours, peer));
}

/// A random line among 2^16. The peer hides which, and `hide` only which of its chunk.
fn hidden_read(criterion: &mut Criterion) {
    const LINES: u64 = 1 << 16;
    let (mut group, mut scatter) = (criterion.benchmark_group("hidden_read"), Scatter::default());
    let config = Config::new(LINES * 64).scheme(&schemes::HIDE);
    let mut memory = Memory::new(Ram::new(config.backend_len().unwrap()), &config).unwrap();
    group.bench_function("hide", |b| {
        b.iter(|| memory.read(scatter.below(LINES) * 64, &mut [0; 64]).unwrap())
    });

    let mut rng = StdRng::seed_from_u64(1);
    let mut peer = LazyCell::new(|| {
        DefaultOram::<BlockValue<64>>::new(LINES, &mut StdRng::seed_from_u64(2)).unwrap()
    });
    group.bench_function("oram", |b| {
        let peer = &mut *peer;
        b.iter(|| peer.read(scatter.below(LINES), &mut rng).unwrap());
    });
}
