//! Where the two places of each block and page lie in the backend.

use alloc::vec;
use alloc::vec::Vec;

use memward_core::Address;

use super::page::{BLOCK, BLOCKS_PER_PAGE, PAGES_PER_PAGE, Side};

/// The bytes at the start of the backend that the two headers take.
pub(in crate::store) const HEADERS_LEN: u64 = 2 * BLOCK as u64;

/// Two headers, then two sides. A side has all the blocks, then the pages from the bottom level
/// up. The root is not among them: it is the header.
#[derive(Debug)]
pub(in crate::store) struct Plan {
    pub(super) blocks: u64,
    /// The number of the first page of each level.
    firsts: Vec<u64>,
}

impl Plan {
    /// The plan for a memory that needs `len` bytes.
    pub(in crate::store) fn new(len: u64) -> Self {
        let blocks = len.div_ceil(BLOCK as u64);
        let (mut firsts, mut pages) = (vec![0], blocks.div_ceil(BLOCKS_PER_PAGE));
        while pages > 1 {
            firsts.push(firsts[firsts.len() - 1] + pages);
            pages = pages.div_ceil(PAGES_PER_PAGE);
        }
        Self { blocks, firsts }
    }

    /// Where the header of `commit` goes, which is never where the one before it is.
    pub(in crate::store) fn header(commit: u64) -> Address {
        Address(commit % 2 * BLOCK as u64)
    }

    pub(in crate::store) fn backend_len(&self) -> u64 {
        HEADERS_LEN + 2 * self.side_len()
    }

    /// How many pages a cache of `bytes` holds: at least a path, and at most the whole map.
    pub(in crate::store) fn frames(&self, bytes: usize) -> usize {
        ((bytes / BLOCK) as u64).clamp(self.depth() as u64, self.root() + 1) as usize
    }

    pub(super) fn depth(&self) -> usize {
        self.firsts.len()
    }

    /// The number of the page at `index` in `level`.
    pub(super) fn number(&self, level: usize, index: u64) -> u64 {
        self.firsts[level] + index
    }

    /// The number of the root, which is the last page.
    pub(super) fn root(&self) -> u64 {
        self.number(self.depth() - 1, 0)
    }

    /// Where the byte at `address` of the memory lies on `side`.
    pub(super) fn byte(&self, side: Side, address: Address) -> Address {
        address + HEADERS_LEN + side as u64 * self.side_len()
    }

    pub(super) fn page(&self, side: Side, number: u64) -> Address {
        self.byte(side, Address((self.blocks + number) * BLOCK as u64))
    }

    fn side_len(&self) -> u64 {
        (self.blocks + self.root()) * BLOCK as u64
    }
}
