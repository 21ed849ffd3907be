//! Errors, sorted by who is at fault.

use alloc::string::{String, ToString};
use core::fmt;

use memward_core::{Address, ConfigError, Key};
use rand_core::TryCryptoRng;

/// Why an operation on a [`Memory`](crate::Memory) failed. `E` is the backend's own error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error<E> {
    /// The backend returned something that was not stored there. This is final: the keys are
    /// wiped, and every later call returns the same error.
    #[error("the backend was tampered with {0}")]
    Tampered(Tampering),
    /// The backend failed. The call may be repeated, unless the memory
    /// [has stopped](crate::Memory::is_stopped).
    #[error("the backend failed")]
    Backend(#[source] E),
    /// The backend failed earlier, in the middle of an update that cannot be taken up again.
    #[error("the memory has stopped: its backend failed in the middle of an update")]
    Stopped,
    /// The embedder's block cipher failed. This is final.
    #[error("the memory has stopped: its block cipher failed")]
    Cipher,
    /// A counter that must never repeat has no value left. This is final.
    #[error("the memory has stopped: a counter that must never repeat has run out")]
    Exhausted,
    /// The caller asked for bytes past the end. Nothing was done.
    #[error("{len} bytes at offset {offset} lie outside a memory of {size} bytes")]
    #[non_exhaustive]
    OutOfRange {
        /// Where the access starts.
        offset: u64,
        /// How long it is.
        len: usize,
        /// The size of the memory.
        size: u64,
    },
}

impl<E> Error<E> {
    /// Checks that `len` bytes at `offset` lie within a memory of `size` bytes.
    #[inline]
    pub(crate) fn check_range(offset: u64, len: usize, size: u64) -> Result<(), Self> {
        match offset.checked_add(len as u64) {
            Some(end) if end <= size => Ok(()),
            _ => Err(Self::OutOfRange { offset, len, size }),
        }
    }
}

/// Where tampering was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tampering {
    /// In a line or the metadata that belongs to it alone.
    #[non_exhaustive]
    Line {
        /// The offset of the line in the protected memory.
        offset: u64,
    },
    /// In metadata that covers many lines, such as a tree node.
    #[non_exhaustive]
    Metadata {
        /// Its address in the backend.
        address: Address,
    },
    /// By a check that cannot tell where: a deferred one, or that of CryptoPage on its
    /// [operating system](crate::schemes::os).
    Unlocated,
}

impl fmt::Display for Tampering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line { offset } => write!(f, "in the line at offset {offset:#x}"),
            Self::Metadata { address } => write!(f, "in the metadata at address {address}"),
            Self::Unlocated => write!(f, "somewhere"),
        }
    }
}

/// Why a [`Memory`](crate::Memory) could not be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The configuration cannot be served.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The backend is smaller than [`Config::backend_len`](crate::Config::backend_len).
    #[error("the backend holds {size} bytes, and this configuration needs {needed}")]
    #[non_exhaustive]
    BackendTooSmall {
        /// The size of the backend.
        size: u64,
        /// The size that it must have.
        needed: u64,
    },
    /// The source of randomness gave no key.
    #[error("no key could be drawn: {0}")]
    Randomness(String),
}

impl SetupError {
    /// Checks that a backend of `size` bytes holds `needed`.
    pub(crate) fn check_size(size: u64, needed: u64) -> Result<(), Self> {
        if size < needed { Err(Self::BackendTooSmall { size, needed }) } else { Ok(()) }
    }
}

/// Draws a key from `rng`, whose error need be neither `Send` nor `'static`.
pub(crate) fn draw_key(rng: &mut (impl TryCryptoRng + ?Sized)) -> Result<Key, SetupError> {
    Key::generate(rng).map_err(|error| SetupError::Randomness(error.to_string()))
}
