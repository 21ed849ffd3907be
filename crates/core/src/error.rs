//! What mechanisms and schemes fail with.

use alloc::string::{String, ToString};
use core::fmt::Display;

use crate::{Address, CipherFailed, Line};

/// Why a mechanism or a scheme gave up an operation.
///
/// [`Backend`](Self::Backend) alone may be retried. After any other fault, whatever raised it must
/// not be used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The backend returned something that was not stored there.
    #[error("the backend was tampered with")]
    Tampered(Evidence),
    /// The backend failed, and nothing is lost. The [`Link`](crate::Link) keeps its error.
    #[error("the backend failed")]
    Backend,
    /// The backend failed in the middle of work that cannot be taken up again.
    #[error("the backend failed in the middle of an update")]
    Interrupted,
    /// The block cipher failed.
    #[error("the block cipher failed")]
    Cipher,
    /// A counter that must never repeat has no value left.
    #[error("a counter that must never repeat has run out")]
    Exhausted,
}

impl Fault {
    /// Makes a backend failure final. Apply it to work that leaves trusted and stored state at
    /// odds until it ends, such as re-encrypting a page.
    #[must_use]
    pub const fn fatal(self) -> Self {
        match self {
            Self::Backend => Self::Interrupted,
            other => other,
        }
    }
}

impl From<CipherFailed> for Fault {
    fn from(_: CipherFailed) -> Self {
        Self::Cipher
    }
}

/// What failed its check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Evidence {
    /// A line, or the metadata that belongs to it alone.
    Line(Line),
    /// Metadata that covers many lines, such as a tree node, stored at this address.
    Metadata(Address),
    /// A check of the whole memory, which cannot tell where.
    Unlocated,
}

/// A configuration that cannot be served.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {reason}")]
#[non_exhaustive]
pub struct ConfigError {
    /// The setting or parameter at fault.
    pub key: String,
    /// What is wrong with it.
    pub reason: String,
}

impl ConfigError {
    /// Blames `key` for `reason`.
    pub fn new(key: &str, reason: impl Display) -> Self {
        Self { key: key.into(), reason: reason.to_string() }
    }
}

impl From<CipherFailed> for ConfigError {
    fn from(failure: CipherFailed) -> Self {
        Self::new("cipher", failure)
    }
}
