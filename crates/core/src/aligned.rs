//! Buffers that do not straddle the host's cache lines.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;
use core::ops::{Deref, DerefMut};

use zeroize::Zeroize;

/// Bytes on the heap, zero at first, that start on a line of the host's cache.
#[derive(Default)]
pub struct AlignedBytes {
    bytes: Vec<u8>,
    origin: usize,
}

impl AlignedBytes {
    /// The host's cache line, and so the most that a buffer takes beyond its length.
    pub const ALIGNMENT: usize = 64;

    /// Allocates `len` bytes.
    pub fn new(len: usize) -> Self {
        let mut bytes = vec![0; len.saturating_add(Self::ALIGNMENT)];
        let origin = bytes.as_ptr().addr().wrapping_neg() % Self::ALIGNMENT;
        bytes.truncate(origin + len);
        Self { bytes, origin }
    }

    /// `len` bytes from `start` on. This takes fewer checks than slicing twice.
    #[inline(always)]
    pub(crate) fn part(&self, start: usize, len: usize) -> &[u8] {
        &self.bytes[self.origin + start..][..len]
    }

    #[inline(always)]
    pub(crate) fn part_mut(&mut self, start: usize, len: usize) -> &mut [u8] {
        &mut self.bytes[self.origin + start..][..len]
    }

    /// The bytes of heap that it holds.
    pub fn heap_size(&self) -> usize {
        self.bytes.capacity()
    }
}

impl Deref for AlignedBytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[self.origin..]
    }
}

impl DerefMut for AlignedBytes {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.origin..]
    }
}

impl Clone for AlignedBytes {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl Zeroize for AlignedBytes {
    fn zeroize(&mut self) {
        self.bytes.as_mut_slice().zeroize();
    }
}

impl fmt::Debug for AlignedBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AlignedBytes").field("len", &self.len()).finish_non_exhaustive()
    }
}
