//! SHA-256 values.

use core::fmt;

use sha2::{Digest as _, Sha256};

/// A SHA-256 hash, or the value of a register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The value of a register that was never extended.
    pub const ZERO: Self = Self([0; 32]);

    /// The hash of `data`.
    pub fn of(data: &[u8]) -> Self {
        Self::of_parts(&[data])
    }

    /// The value of a register that held `self` and was extended with `digest`, as in a TPM 2.0.
    #[must_use]
    pub fn extended(self, digest: Self) -> Self {
        Self::of_parts(&[&self.0, &digest.0])
    }

    pub(crate) fn of_parts(parts: &[&[u8]]) -> Self {
        Self(parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize().into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Digest({self})")
    }
}

/// The identity of a module or of a firmware: a hash of all that decides its behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Measurement(pub Digest);

impl Measurement {
    /// The value of a zero register once it has been extended with this measurement.
    pub fn pcr_value(self) -> Digest {
        Digest::ZERO.extended(self.0)
    }
}

impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
