//! Ordinary memory.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;
use core::ops::{Deref, DerefMut};

use memward_core::{Address, Backend, Extent, OutOfBounds};

use crate::prefetch::{HOST_LINE, prefetch};

/// A backend on the heap, zeroed at first. It dereferences to its bytes.
///
/// For a memory much larger than the part in use, see [`SparseRam`](crate::SparseRam).
pub struct Ram {
    bytes: Vec<u8>,
    /// Where the aligned part of `bytes` starts, so that a line lies in one line of the host.
    origin: usize,
}

impl Ram {
    /// Allocates `size` bytes.
    ///
    /// # Panics
    /// Like a `Vec`, if that much cannot be allocated.
    pub fn new(size: u64) -> Self {
        let size = usize::try_from(size).unwrap_or(usize::MAX);
        let mut bytes = vec![0; size.saturating_add(HOST_LINE)];
        let origin = bytes.as_ptr().addr().wrapping_neg() % HOST_LINE;
        bytes.truncate(origin + size);
        Self { bytes, origin }
    }
}

impl Backend for Ram {
    type Error = OutOfBounds;

    #[inline]
    fn size(&self) -> u64 {
        self.len() as u64
    }

    #[inline]
    fn read(&mut self, at: Address, into: &mut [u8]) -> Result<(), OutOfBounds> {
        Backend::read(&mut **self, at, into)
    }

    #[inline]
    fn write(&mut self, at: Address, bytes: &[u8]) -> Result<(), OutOfBounds> {
        Backend::write(&mut **self, at, bytes)
    }

    fn flush(&mut self) -> Result<(), OutOfBounds> {
        Ok(())
    }

    #[inline]
    fn prefetch(&self, extent: Extent) {
        if let Ok(range) = OutOfBounds::range(extent.at, extent.len, self.len()) {
            prefetch(&self[range]);
        }
    }
}

impl Deref for Ram {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[self.origin..]
    }
}

impl DerefMut for Ram {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.origin..]
    }
}

impl Clone for Ram {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.size());
        copy.copy_from_slice(self);
        copy
    }
}

impl fmt::Debug for Ram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ram").field("size", &self.len()).finish_non_exhaustive()
    }
}
