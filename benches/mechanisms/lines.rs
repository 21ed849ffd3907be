//! Encrypting and tagging 64 lines of 64 bytes, beside the crates that do a line at a time.

use std::hint::black_box;

use aes::Aes128;
use aes::cipher::{InnerIvInit, KeyInit, StreamCipherCore};
use cmac::Mac;
use criterion::{Criterion, Throughput};
use memward_core::{Block, Cipher, Line, LineSize, Nonce, Version};
use memward_encrypt::{Cbc, Pads, Xts};
use memward_mac::{CbcMac, Cmac, LineMac, Pmac};

const LINES: usize = 64;
const LINE: usize = 64;
const KEY: [u8; 16] = [7; 16];

pub(crate) fn bench(criterion: &mut Criterion) {
    let nonces = std::array::from_fn(|i| Nonce::new(Version::new(1), 4 * i as u64));
    encrypt(criterion, &nonces);
    mac(criterion, &nonces);
}

fn cipher() -> Cipher {
    Cipher::aes128(&KEY)
}

fn encrypt(criterion: &mut Criterion, nonces: &[Nonce; LINES]) {
    let (size, plain, mut sealed) =
        (LineSize::new(LINE).unwrap(), [1; LINES * LINE], [0; LINES * LINE]);
    let mut group = criterion.benchmark_group("encrypt");
    group.throughput(Throughput::Elements(LINES as u64));

    let mut pads = Pads::new(cipher(), size);
    group.bench_function("pads", |b| {
        b.iter(|| pads.apply_many(nonces, &plain, black_box(&mut sealed)))
    });
    let aes = Aes128::new(&KEY.into());
    group.bench_function("ctr_crate", |b| {
        b.iter(|| {
            for (line, nonce) in black_box(&mut sealed).chunks_mut(LINE).zip(nonces) {
                let mode = ctr::CtrCore::<_, ctr::flavors::Ctr128BE>::inner_iv_init(
                    &aes,
                    &nonce.block().into(),
                );
                mode.apply_keystream_partial(line.into());
            }
        });
    });
    let mut cbc = Cbc::new(cipher(), cipher(), size);
    group.bench_function("cbc", |b| b.iter(|| cbc.encrypt_many(nonces, black_box(&mut sealed))));
    let mut xts = Xts::new(cipher(), cipher());
    group.bench_function("xts", |b| {
        b.iter(|| {
            (0..)
                .zip(black_box(&mut sealed).chunks_mut(LINE))
                .try_for_each(|(i, line)| xts.encrypt(Line(i), line))
        });
    });
}

fn mac(criterion: &mut Criterion, nonces: &[Nonce; LINES]) {
    let (bodies, messages) = ([1; LINES * LINE], [1; LINES * (LINE + size_of::<Block>())]);
    let mut tags = [Block::default(); LINES];
    let mut group = criterion.benchmark_group("mac");
    group.throughput(Throughput::Elements(LINES as u64));

    let mut cbc_mac = CbcMac::new(cipher(), LINE);
    group.bench_function("cbc_mac", |b| {
        b.iter(|| cbc_mac.tags(nonces, &bodies, black_box(&mut tags)))
    });
    let mut cmac = Cmac::new(cipher()).unwrap();
    group.bench_function("cmac", |b| b.iter(|| cmac.tags(&messages, black_box(&mut tags))));
    let mut pmac = Pmac::new(cipher(), LINE).unwrap().with_batch(LINES);
    group.bench_function("pmac", |b| b.iter(|| pmac.tags(nonces, &bodies, black_box(&mut tags))));

    let mut peer = cmac::Cmac::<Aes128>::new(&KEY.into());
    group.bench_function("cmac_crate", |b| b.iter(|| one_by_one(&mut peer, &messages, &mut tags)));
    let mut peer = pmac::Pmac::<Aes128>::new(&KEY.into());
    group.bench_function("pmac_crate", |b| b.iter(|| one_by_one(&mut peer, &messages, &mut tags)));
}

fn one_by_one(
    mac: &mut (impl Mac + cmac::digest::FixedOutputReset),
    messages: &[u8],
    tags: &mut [Block],
) {
    for (message, tag) in messages.chunks(messages.len() / LINES).zip(black_box(tags)) {
        Mac::update(mac, message);
        tag.copy_from_slice(&mac.finalize_reset().into_bytes());
    }
}
