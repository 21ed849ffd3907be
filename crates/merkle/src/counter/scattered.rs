//! The versions of many lines that lie far apart.

use alloc::vec;
use alloc::vec::Vec;

use memward_core::{Arrival, Block, Bus, Cache, Fault, Gather, Line, Nonce, Time, Version, copy};
use memward_mac::LineMac;

use super::CounterTree;
use crate::shape::Node;
use crate::walk::{Format, Tree, forged};

/// Room for one call of [`CounterTree::versions`].
pub(super) struct Scattered {
    versions: Vec<Version>,
    /// Lines whose leaf is uncached, under a cached parent.
    near: Vec<Near>,
    /// Lines that need a longer walk, with their indices in `versions`.
    far: Vec<(usize, Line)>,
    gather: Gather,
    /// The nonce, the cached form and the computed tag of each leaf in `near`.
    nonces: Vec<Nonce>,
    nodes: Vec<u8>,
    tags: Vec<Block>,
}

#[derive(Clone, Copy)]
struct Near {
    index: usize,
    leaf: u64,
    place: usize,
}

impl Scattered {
    pub(super) fn new(batch: usize, stored_len: usize, node_len: usize) -> Self {
        Self {
            versions: Vec::with_capacity(batch),
            near: Vec::with_capacity(batch),
            far: Vec::with_capacity(batch),
            gather: Gather::with_capacity(1, batch, batch * stored_len),
            nonces: Vec::with_capacity(batch),
            nodes: vec![0; batch * node_len],
            tags: vec![Block::default(); batch],
        }
    }

    pub(super) fn heap_size(&self) -> usize {
        let line = size_of::<(Version, Nonce, Block)>() + size_of::<(Near, usize, Line)>();
        self.tags.len() * line + self.nodes.len() + self.gather.heap_size()
    }
}

impl CounterTree {
    /// The verified version of each of `lines`. Leaves that are uncached under a cached parent
    /// are read in one round trip and verified as one batch, and are not cached.
    ///
    /// # Errors
    /// As for the other methods.
    #[doc(hidden)]
    pub fn versions<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        cache: &mut Cache,
        lines: &[Line],
        at: T,
    ) -> Result<&[Version], Fault> {
        let (tree, batch) = (&self.tree, &mut self.scattered);
        batch.versions.resize(lines.len(), Version::UNWRITTEN);
        batch.near.clear();
        batch.far.clear();
        batch.nonces.clear();
        for (index, (&line, version)) in lines.iter().zip(&mut batch.versions).enumerate() {
            let (leaf, place) = tree.shape.above(0, line.0);
            if let Some(slot) = cache.lookup(tree.shape.key(leaf)) {
                bus.note_lookup(true);
                *version = tree.format.entry(0, cache.bytes(slot), place);
            } else if let Some((own, _)) = tree.trusted_entry(cache, leaf, at) {
                bus.note_lookup(false);
                batch.near.push(Near { index, leaf: leaf.index, place });
                batch.nonces.push(Nonce::new(own, tree.shape.number(leaf)));
            } else {
                batch.far.push((index, line));
            }
        }
        // First, since a walk may write leaves back and so outdate their nonces.
        self.verify_near(bus, at)?;
        while let Some((index, line)) = self.scattered.far.pop() {
            self.scattered.versions[index] = self.load_version(bus, cache, line, at)?;
        }
        Ok(&self.scattered.versions)
    }

    #[inline(never)]
    fn verify_near<T: Time>(&mut self, bus: &mut Bus<T>, at: T) -> Result<(), Fault> {
        let Tree { shape, format, .. } = &mut self.tree;
        let Scattered { versions, near, gather, nonces, nodes, tags, .. } = &mut self.scattered;
        if near.is_empty() {
            return Ok(());
        }
        gather.clear();
        let piece = gather.add_each(&shape.levels[0].region, near.iter().map(|near| near.leaf));
        bus.prefetch(gather.extents());
        bus.gather(gather, at)?;
        let (level, node_len, stored_len) =
            (format.levels[0], format.node_len, format.sealed.len());
        if tags.len() < near.len() {
            tags.resize(near.len(), Block::default());
            nodes.resize(near.len() * node_len, 0);
        }
        let (nodes, tags) = (&mut nodes[..near.len() * node_len], &mut tags[..near.len()]);
        let (stored, len) = (gather.bytes(piece), level.len());
        for (node, stored) in nodes.chunks_exact_mut(node_len).zip(stored.chunks_exact(stored_len))
        {
            copy(&mut node[..len], &stored[..len]);
            format.meter(bus, Arrival::at(at), at);
        }
        format.mac.tags(nonces, nodes, tags)?;
        let leaves = near.iter().zip(nonces.iter()).zip(tags.iter());
        for (((near, nonce), tag), stored) in leaves.zip(stored.chunks_exact(stored_len)) {
            versions[near.index] = if !nonce.version().is_written() {
                Version::UNWRITTEN
            } else if format.tag.matches(tag, &stored[len..][..format.tag.bytes()]) {
                level.version(stored, near.place)
            } else {
                return Err(forged(shape, Node { level: 0, index: near.leaf }));
            };
        }
        Ok(())
    }
}
