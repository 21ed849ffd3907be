//! A binary hash tree that an untrusted operating system walks (Duc and Keryell, *CryptoPage*,
//! sections 2.4 and 2.5).
//!
//! The trusted side has only two instructions, `LoadNode` and `HashCheck`, and a verification
//! buffer: see [`Processor`]. On each miss an [`Os`] must use them to make the wanted leaf
//! resident. [`HonestOs`] is the paper's routine. Any other can deny service, and nothing more:
//!
//! ```
//! use memward_backend::SparseRam;
//! use memward_core::{Geometry, Key, Keys, Layout, Link};
//! use memward_merkle::HashFunction;
//! use memward_merkle::managed::{Exception, ManagedTree, Node, Os, Processor};
//!
//! let (mut layout, keys) = (Layout::new(), Keys::new(Key::from_bytes(&[7; 32])));
//! let mut tree = ManagedTree::new(&mut layout, &keys, 1000, 8, HashFunction::Aes, Geometry::NONE)?;
//! let mut link = Link::new(SparseRam::new(layout.size()));
//! let mut leaf = [0; 8];
//! tree.write(&mut link.bus(), 5, b"a record", ())?;
//! tree.read(&mut link.bus(), 5, &mut leaf, ())?;
//! assert_eq!(&leaf, b"a record");
//!
//! /// Loads the leaf, and checks nothing.
//! struct Careless;
//!
//! impl Os for Careless {
//!     fn load_page_info(&mut self, cpu: &mut dyn Processor, node: Node) -> Result<(), Exception> {
//!         cpu.load_node(cpu.address_of(node).unwrap(), node).map(drop)
//!     }
//! }
//!
//! tree.set_os(Box::new(Careless));
//! assert!(tree.read(&mut link.bus(), 5, &mut leaf, ()).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod os;
mod pairs;
mod processor;
#[cfg(test)]
mod tests;

use alloc::boxed::Box;
use core::fmt;

use memward_core::{Bus, ConfigError, Fault, Geometry, Keys, Layout, Time};

use crate::HashFunction;
pub use os::{Exception, HonestOs, Loaded, Node, Os, Processor};
use pairs::{Lines, Pair, Pairs};
use processor::Trusted;

/// An array of leaves, all zeros at first, that is stored with the tree over it.
///
/// # Errors
/// Methods fail with [`Fault::Tampered`] if a node is not what was stored or the [`Os`] breaks the
/// rules. After [`Fault::Backend`] they may be called again; after any other fault, drop the tree.
///
/// # Panics
/// Methods panic on a leaf that is past the end or of the wrong length.
pub struct ManagedTree {
    trusted: Trusted,
    /// A verified path on its way to being updated, out of the operating system's reach.
    path: Lines,
    os: Box<dyn Os>,
}

#[expect(clippy::missing_errors_doc, reason = "the same for all methods, and given on the type")]
impl ManagedTree {
    /// Adds `leaves` leaves of `leaf_len` bytes and their tree to `layout`. An entry of the node
    /// cache holds two siblings.
    ///
    /// # Errors
    /// Unless there are from 1 to 2^48 leaves, whose length is a multiple of 8 up to 1 MiB. Also
    /// if the layout has no room, or a custom cipher fails.
    pub fn new(
        layout: &mut Layout,
        keys: &Keys,
        leaves: u64,
        leaf_len: usize,
        function: HashFunction,
        cache: Geometry,
    ) -> Result<Self, ConfigError> {
        let pairs = Pairs::new(layout, leaves, leaf_len, function.digest_len())?;
        let trusted = Trusted::new(keys, pairs, function, cache)?;
        Ok(Self { trusted, path: Lines::new(&pairs), os: Box::new(HonestOs) })
    }

    /// Has `os` serve all later misses, in place of [`HonestOs`].
    pub fn set_os(&mut self, os: Box<dyn Os>) {
        self.os = os;
    }

    /// Puts the latest value of `leaf` in `into`, and returns when it is verified (Figure 4a).
    pub fn read<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        leaf: u64,
        into: &mut [u8],
        at: T,
    ) -> Result<T, Fault> {
        let node = self.begin(leaf);
        let verified = self.trusted.demand(bus, &mut *self.os, node, at)?;
        into.copy_from_slice(self.trusted.pinned.node(node));
        Ok(verified)
    }

    /// Makes `bytes` the value of `leaf`, writes its whole path through, and returns when that is
    /// done (Figure 4b).
    pub fn write<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        leaf: u64,
        bytes: &[u8],
        at: T,
    ) -> Result<T, Fault> {
        let (mut node, mut at) = self.load_path(bus, leaf, at)?;
        let (trusted, mut end) = (&mut self.trusted, at);
        self.path.node_mut(node).copy_from_slice(bytes);
        loop {
            let pair = Pair::of(node);
            let (bytes, (region, item)) = (self.path.pair(pair), trusted.pairs.place(pair));
            if let Some(slot) = trusted.cache.find(pair.key()) {
                trusted.cache.bytes_mut(slot)[..bytes.len()].copy_from_slice(bytes);
            }
            end = end.max(bus.write(region, item, bytes, at).map_err(Fault::fatal)?);
            let digest = trusted.hash.parent_of(pair, bytes)?;
            (node, at) = (pair.parent, bus.hash(bytes.len(), at));
            if node.depth == 0 {
                trusted.root = digest;
                return Ok(end.max(at));
            }
            let parent = self.path.node_mut(node);
            parent.copy_from_slice(digest.bytes(parent.len()));
        }
    }

    /// The first leaf at or after `from` that is not all zeros. Unwritten subtrees are skipped.
    pub fn next_written<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        mut from: u64,
        at: T,
    ) -> Result<Option<u64>, Fault> {
        let pairs = self.trusted.pairs;
        while from < pairs.leaves {
            let (leaf, _) = self.load_path(bus, from, at)?;
            let is_written = |node| self.path.node(node).iter().any(|&byte| byte != 0);
            if is_written(leaf) {
                return Ok(Some(from));
            }
            let path = (1..=pairs.depth).rev().map(|depth| pairs.ancestor(from, depth));
            let mut to_the_right = path
                .filter(|node| node.index.is_multiple_of(2))
                .map(|node| Node { index: node.index + 1, ..node });
            let Some(subtree) = to_the_right.find(|&node| is_written(node)) else { break };
            from = subtree.index << (pairs.depth - subtree.depth);
        }
        Ok(None)
    }

    /// Empties the node cache and the verification buffer, as a switch of process does.
    pub fn switch_process(&mut self) {
        self.trusted.switch_process();
    }

    /// The bytes of trusted heap that it holds.
    pub fn heap_size(&self) -> usize {
        self.trusted.heap_size() + self.path.heap_size()
    }

    /// Starts a miss on `leaf`.
    fn begin(&mut self, leaf: u64) -> Node {
        assert!(leaf < self.trusted.pairs.leaves, "a leaf of the tree");
        self.trusted.unpin();
        Node { depth: self.trusted.pairs.depth, index: leaf }
    }

    /// Has the operating system load every pair above `leaf`, and copies each to the path.
    fn load_path<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        leaf: u64,
        at: T,
    ) -> Result<(Node, T), Fault> {
        let (leaf, mut verified) = (self.begin(leaf), at);
        for depth in (1..=leaf.depth).rev() {
            let node = self.trusted.pairs.ancestor(leaf.index, depth);
            verified = verified.max(self.trusted.demand(bus, &mut *self.os, node, at)?);
            let pair = Pair::of(node);
            self.path.pair_mut(pair).copy_from_slice(self.trusted.pinned.pair(pair));
        }
        Ok((leaf, verified))
    }
}

impl fmt::Debug for ManagedTree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ManagedTree").field("pairs", &self.trusted.pairs).finish_non_exhaustive()
    }
}
