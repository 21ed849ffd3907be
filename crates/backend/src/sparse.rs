//! Memory that takes room only where it was written.

use alloc::boxed::Box;
use core::fmt;
use core::ops::Range;

use hashbrown::HashMap;
use memward_core::{Address, Backend, Extent, OutOfBounds, copy};

use crate::prefetch::prefetch;

const PAGE: usize = 4096;

/// A backend of any size that reads as zeros, and allocates a 4 KiB page when it is first written.
#[derive(Clone)]
pub struct SparseRam {
    size: u64,
    pages: HashMap<u64, Box<[u8; PAGE]>>,
}

impl SparseRam {
    /// A backend of `size` bytes that holds no page yet.
    pub fn new(size: u64) -> Self {
        Self { size, pages: HashMap::new() }
    }

    /// The bytes in the pages allocated so far.
    pub fn resident_size(&self) -> u64 {
        self.pages.len() as u64 * PAGE as u64
    }
}

impl Backend for SparseRam {
    type Error = OutOfBounds;

    #[inline]
    fn size(&self) -> u64 {
        self.size
    }

    #[inline]
    fn read(&mut self, mut at: Address, mut into: &mut [u8]) -> Result<(), OutOfBounds> {
        OutOfBounds::check(at, into.len(), self.size)?;
        while !into.is_empty() {
            let (number, range) = first_page(at, into.len());
            let (part, rest) = into.split_at_mut(range.len());
            match self.pages.get(&number) {
                Some(page) => copy(part, &page[range]),
                None => part.fill(0),
            }
            (at, into) = (at + part.len() as u64, rest);
        }
        Ok(())
    }

    #[inline]
    fn write(&mut self, mut at: Address, mut bytes: &[u8]) -> Result<(), OutOfBounds> {
        OutOfBounds::check(at, bytes.len(), self.size)?;
        while !bytes.is_empty() {
            let (number, range) = first_page(at, bytes.len());
            let (part, rest) = bytes.split_at(range.len());
            let page = self.pages.entry(number).or_insert_with(|| Box::new([0; PAGE]));
            copy(&mut page[range], part);
            (at, bytes) = (at + part.len() as u64, rest);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), OutOfBounds> {
        Ok(())
    }

    #[inline]
    fn is_local(&self) -> bool {
        true
    }

    #[inline]
    fn prefetch(&self, extent: Extent) {
        let (number, range) = first_page(extent.at, extent.len);
        if let Some(page) = self.pages.get(&number) {
            prefetch(&page[..], range.start, range.len());
        }
    }
}

impl fmt::Debug for SparseRam {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SparseRam").field("size", &self.size).finish_non_exhaustive()
    }
}

/// The number of the page at `at`, and as much of `len` bytes as lies in it.
#[inline]
fn first_page(at: Address, len: usize) -> (u64, Range<usize>) {
    let start = (at.0 % PAGE as u64) as usize;
    (at.0 / PAGE as u64, start..start + len.min(PAGE - start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_writes_allocate_and_they_may_span_pages() {
        let mut ram = SparseRam::new(1 << 40);
        let mut bytes = [1; 6];
        ram.read(Address(1 << 39), &mut bytes).unwrap();
        assert_eq!((bytes, ram.resident_size()), ([0; 6], 0));
        ram.write(Address(4094), b"span").unwrap();
        ram.read(Address(4093), &mut bytes).unwrap();
        assert_eq!((&bytes, ram.resident_size()), (b"\0span\0", 8192));
        assert!(ram.write(Address(u64::MAX), b"xy").is_err());
    }
}
