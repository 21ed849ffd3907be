//! The 128 bits that tie a pad or a tag to one place and one moment.

use crate::Block;

/// Tells apart the successive contents of one line or node. It has 80 bits.
///
/// Zero is never used to write: it stands for "still unwritten".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(u128);

impl Version {
    /// The version of what has never been written.
    pub const UNWRITTEN: Self = Self(0);

    /// The version numbered by a single counter or stamp.
    #[inline]
    pub const fn new(counter: u64) -> Self {
        Self(counter as u128)
    }

    /// The version made of a major counter of 56 bits and a minor counter of 24.
    #[inline]
    pub const fn split(major: u64, minor: u32) -> Self {
        debug_assert!(major >> 56 == 0 && minor >> 24 == 0);
        Self((major as u128) << 24 | minor as u128)
    }

    /// Whether it is not [`UNWRITTEN`](Self::UNWRITTEN).
    #[inline]
    pub const fn is_written(self) -> bool {
        self.0 != 0
    }
}

/// A block that is never used twice under one key: a first counter block, or the header of a MAC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Nonce(pub u128);

impl Nonce {
    /// The number of positions that a nonce can tell apart.
    pub const POSITIONS: u64 = 1 << 48;

    /// `version` in the high 80 bits and `position` in the low 48.
    #[inline]
    pub const fn new(version: Version, position: u64) -> Self {
        debug_assert!(position < Self::POSITIONS);
        Self(version.0 << 48 | position as u128)
    }

    /// The version that it was made from.
    #[inline]
    pub const fn version(self) -> Version {
        Version(self.0 >> 48)
    }

    /// The position that it was made from.
    #[inline]
    pub const fn position(self) -> u64 {
        self.0 as u64 % Self::POSITIONS
    }

    /// The nonce as a big-endian block.
    #[inline]
    pub const fn block(self) -> Block {
        self.0.to_be_bytes()
    }
}
