//! Keeps data secret and tamper-evident in memory that an adversary controls.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod config;
mod error;
#[cfg(feature = "std")]
pub mod io;
mod memory;
pub mod scheme;
pub mod schemes;
pub mod store;

pub use config::Config;
pub use error::{Error, SetupError, Tampering};
pub use memory::{Memory, Stats, Timed};
pub use memward_backend::{Ram, SparseRam};
pub use memward_core::{Address, Aes, Backend, ConfigError, Key, Policy};
pub use rand_core;
pub use scheme::Registry;
pub use store::Store;

/// Untrusted memories, their wrappers, and what it takes to write one.
pub mod backend {
    pub use memward_backend::*;
    pub use memward_core::{Address, Backend, Direction, Extent, OutOfBounds};
}

/// What it takes to supply a block cipher of one's own, through [`Config::cipher`].
pub mod cipher {
    pub use memward_core::{Block, BlockCipher, CipherFailed, CipherSource};
}
