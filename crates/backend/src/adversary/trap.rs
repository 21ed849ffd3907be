//! Tampering that waits for a call.

use super::Moment;

/// What an [`Adversary`](super::Adversary) does to a call that is still to come.
///
/// Positions and lengths are taken modulo the length of that call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trap {
    /// Fails a read, a write or a flush. A read leaves wrong bytes in its buffer.
    Fail {
        /// How many bytes of a write are stored all the same.
        kept: usize,
    },
    /// Reports success for writes, and stores nothing.
    Drop {
        /// How many writes in a row.
        writes: u64,
    },
    /// Reports success for a write, and stores only its start.
    Tear {
        /// How many bytes are stored.
        kept: usize,
    },
    /// Answers one read with a byte inverted. The next read is answered truly.
    Garble {
        /// Which byte.
        byte: usize,
    },
    /// Answers one read from the past. The next read is answered truly.
    Stale {
        /// From when.
        moment: Moment,
    },
}

impl Trap {
    pub(super) fn applies_to_reads(self) -> bool {
        matches!(self, Self::Fail { .. } | Self::Garble { .. } | Self::Stale { .. })
    }

    pub(super) fn applies_to_writes(self) -> bool {
        matches!(self, Self::Fail { .. } | Self::Drop { .. } | Self::Tear { .. })
    }
}
