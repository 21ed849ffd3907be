//! Positions in the protected memory and in the backend. All are 64 bits wide on every target.

use core::fmt;
use core::ops::Add;

use crate::{BLOCK_LEN, ConfigError};

/// The position of a byte in a backend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u64);

impl Add<u64> for Address {
    type Output = Self;

    #[inline]
    fn add(self, bytes: u64) -> Self {
        Self(self.0 + bytes)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// Consecutive bytes of a backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Extent {
    /// The first byte.
    pub at: Address,
    /// The number of bytes.
    pub len: usize,
}

/// The number of a line of the protected memory, counted from zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Line(pub u64);

/// Consecutive lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Run {
    /// The first line.
    pub first: Line,
    /// The number of lines.
    pub count: usize,
}

impl Run {
    /// The run of `line` alone.
    #[inline]
    pub const fn single(line: Line) -> Self {
        Self { first: line, count: 1 }
    }

    /// The line after its last.
    #[inline]
    pub const fn end(self) -> Line {
        Line(self.first.0 + self.count as u64)
    }

    /// Whether `line` is one of them.
    #[inline]
    pub fn contains(self, line: Line) -> bool {
        (self.first..self.end()).contains(&line)
    }

    /// What is left of it after `head`, which it starts with.
    ///
    /// # Panics
    /// In debug builds, if `head` is the longer.
    #[inline]
    #[must_use]
    pub const fn after(self, head: Self) -> Self {
        Self { first: head.end(), count: self.count - head.count }
    }

    /// Each line, in order.
    #[inline]
    pub fn lines(self) -> impl Iterator<Item = Line> {
        (0..self.count).map(move |i| Line(self.first.0 + i as u64))
    }
}

/// The size of a line: a power of two from 16 bytes to 4 KiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LineSize {
    log2: u32,
}

impl LineSize {
    /// Checks a size in bytes.
    ///
    /// # Errors
    /// If it is not a power of two from 16 to 4096.
    pub fn new(bytes: usize) -> Result<Self, ConfigError> {
        if !bytes.is_power_of_two() || !(BLOCK_LEN..=4096).contains(&bytes) {
            let reason = format_args!("{bytes} is not a power of two from 16 to 4096");
            return Err(ConfigError::new("line", reason));
        }
        Ok(Self { log2: bytes.ilog2() })
    }

    /// The size in bytes.
    #[inline]
    pub const fn bytes(self) -> usize {
        1 << self.log2
    }

    /// The size in cipher blocks.
    #[inline]
    pub const fn blocks(self) -> usize {
        self.bytes() / BLOCK_LEN
    }

    /// The line that holds the byte at `offset`, and the byte's place in it.
    #[inline]
    pub const fn locate(self, offset: u64) -> (Line, usize) {
        (Line(offset >> self.log2), offset as usize & (self.bytes() - 1))
    }

    /// The offset of the first byte of `line`.
    #[inline]
    pub const fn offset(self, line: Line) -> u64 {
        line.0 << self.log2
    }
}
