//! What the topics share.

use memward::scheme::Entry;
use memward::{Backend, Config, Memory, SparseRam};
use memward_core::{Key, Keys};

/// The entry's scheme, opted in if it must be.
pub(crate) fn config(entry: &'static Entry, size: u64) -> Config {
    Config::new(size).scheme(entry).allow_deferred_checks()
}

/// A memory with fixed keys over `backend`.
pub(crate) fn over<B: Backend>(backend: B, config: &Config) -> Memory<B> {
    let mut rng = Keys::new(Key::from_bytes(&[1; 32])).random("test");
    Memory::with_rng(backend, config, &mut rng).unwrap()
}

pub(crate) fn sparse(config: &Config) -> Memory<SparseRam> {
    over(SparseRam::new(config.backend_len().unwrap()), config)
}
