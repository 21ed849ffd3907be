//! Siblings are stored, hashed and cached together.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use memward_core::{Address, ConfigError, Cycle, Fault, Keys, Kind, Layout, Region};

use super::Node;
use crate::{Digest, HashFunction, NodeHash};

/// The two children of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pair {
    pub(super) parent: Node,
}

impl Pair {
    /// The pair that `node`, which is not the root, is half of.
    pub(super) fn of(node: Node) -> Self {
        Self { parent: node.parent() }
    }

    pub(super) fn depth(self) -> u32 {
        self.parent.depth + 1
    }

    /// Its key in a cache. The offset keeps a path of low indices from falling in one set.
    pub(super) fn key(self) -> u64 {
        let depth = u64::from(self.parent.depth);
        (depth << 56) + self.parent.index + depth
    }
}

/// Where the pairs of a tree are stored.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pairs {
    pub(super) leaves: u64,
    pub(super) depth: u32,
    pub(super) of_leaves: Region,
    /// The children of the node (i, j) are item 2^i + j.
    pub(super) of_digests: Region,
}

impl Pairs {
    pub(super) fn new(
        layout: &mut Layout,
        leaves: u64,
        leaf_len: usize,
        digest_len: usize,
    ) -> Result<Self, ConfigError> {
        if !(1..=1 << 48).contains(&leaves) {
            return Err(ConfigError::new("leaves", format_args!("{leaves} is not from 1 to 2^48")));
        }
        if !(1..=1 << 20).contains(&leaf_len) || !leaf_len.is_multiple_of(8) {
            let reason = format_args!("{leaf_len} is not a multiple of 8 from 8 to 1 MiB");
            return Err(ConfigError::new("leaf_len", reason));
        }
        let depth = leaves.next_power_of_two().ilog2().max(1);
        let of_leaves = layout.add(Kind::PAGE_RECORD, leaves.div_ceil(2), 2 * leaf_len)?;
        let of_digests = layout.add(Kind::NODE, 1 << (depth - 1), 2 * digest_len)?;
        Ok(Self { leaves, depth, of_leaves, of_digests })
    }

    /// The node at `depth` on the path to `leaf`.
    pub(super) fn ancestor(&self, leaf: u64, depth: u32) -> Node {
        Node { depth, index: leaf >> (self.depth - depth) }
    }

    /// The pair of `node`, if that is one of the tree's.
    pub(super) fn checked(&self, node: Node) -> Option<Pair> {
        let exists = (1..=self.depth).contains(&node.depth)
            && node.index / 2 <= self.ancestor(self.leaves - 1, node.depth).index / 2;
        exists.then(|| Pair::of(node))
    }

    /// The region and the item that hold `pair`.
    pub(super) fn place(&self, pair: Pair) -> (&Region, u64) {
        match pair.depth() == self.depth {
            true => (&self.of_leaves, pair.parent.index),
            false => (&self.of_digests, (1 << pair.parent.depth) + pair.parent.index),
        }
    }

    pub(super) fn address(&self, pair: Pair) -> Address {
        let (region, item) = self.place(pair);
        region.item(item).at
    }
}

/// Pairs come in two lengths, each with a key of its own.
pub(super) struct PairHash {
    depth: u32,
    of_leaves: NodeHash,
    of_digests: NodeHash,
}

impl PairHash {
    pub(super) fn new(
        keys: &Keys,
        pairs: &Pairs,
        function: HashFunction,
    ) -> Result<Self, ConfigError> {
        Ok(Self {
            depth: pairs.depth,
            of_leaves: NodeHash::new(function, keys, "tree leaves", pairs.of_leaves.item_len())?,
            of_digests: NodeHash::new(function, keys, "tree digests", pairs.of_digests.item_len())?,
        })
    }

    /// What the parent of `pair` is if the pair holds `bytes`.
    pub(super) fn parent_of(&mut self, pair: Pair, bytes: &[u8]) -> Result<Digest, Fault> {
        let is_leaves = pair.depth() == self.depth;
        let hash = if is_leaves { &mut self.of_leaves } else { &mut self.of_digests };
        Ok(hash.hash(pair.parent.depth as usize, pair.parent.index, bytes)?)
    }

    pub(super) fn heap_size(&self) -> usize {
        self.of_leaves.heap_size() + self.of_digests.heap_size()
    }
}

/// Room for one pair of each depth.
pub(super) struct Lines {
    /// Which pair each line holds, and from when.
    held: Vec<Option<(Pair, Cycle)>>,
    /// The lines end to end. The last, for leaves, may be longer than the others.
    bytes: Vec<u8>,
    line_len: usize,
}

impl Lines {
    pub(super) fn new(pairs: &Pairs) -> Self {
        let (count, line_len) = (pairs.depth as usize, pairs.of_digests.item_len());
        let bytes = vec![0; (count - 1) * line_len + pairs.of_leaves.item_len()];
        Self { held: vec![None; count], bytes, line_len }
    }

    /// Since when it has held `pair`, if it does.
    pub(super) fn since(&self, pair: Pair) -> Option<Cycle> {
        let (held, since) = self.held[pair.parent.depth as usize]?;
        (held == pair).then_some(since)
    }

    /// Notes that the line of its depth holds `pair`.
    pub(super) fn hold(&mut self, pair: Pair, since: Cycle) {
        self.held[pair.parent.depth as usize] = Some((pair, since));
    }

    /// Empties the line of `depth`, if there is one, and tells what it held.
    pub(super) fn take(&mut self, depth: u32) -> Option<(Pair, Cycle)> {
        self.held.get_mut(depth.checked_sub(1)? as usize)?.take()
    }

    pub(super) fn clear(&mut self) {
        self.held.fill(None);
    }

    pub(super) fn pair(&self, pair: Pair) -> &[u8] {
        &self.bytes[self.range(pair)]
    }

    pub(super) fn pair_mut(&mut self, pair: Pair) -> &mut [u8] {
        let range = self.range(pair);
        &mut self.bytes[range]
    }

    pub(super) fn node(&self, node: Node) -> &[u8] {
        &self.bytes[self.half(node)]
    }

    pub(super) fn node_mut(&mut self, node: Node) -> &mut [u8] {
        let range = self.half(node);
        &mut self.bytes[range]
    }

    pub(super) fn heap_size(&self) -> usize {
        size_of_val(&*self.held) + self.bytes.len()
    }

    fn range(&self, pair: Pair) -> Range<usize> {
        let start = pair.parent.depth as usize * self.line_len;
        let is_last = pair.depth() as usize == self.held.len();
        start..if is_last { self.bytes.len() } else { start + self.line_len }
    }

    fn half(&self, node: Node) -> Range<usize> {
        let pair = self.range(Pair::of(node));
        let middle = pair.start + pair.len() / 2;
        if node.index.is_multiple_of(2) { pair.start..middle } else { middle..pair.end }
    }
}
