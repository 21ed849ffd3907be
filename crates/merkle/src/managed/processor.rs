//! The trusted side: the root, the node cache, the verification buffer and the two instructions.

use memward_core::{
    Address, Bus, Cache, ConfigError, Cycle, Evidence, Fault, Geometry, Keys, LineState, Ready,
    Time,
};

use super::os::sealed::Sealed;
use super::pairs::{Lines, Pair, PairHash, Pairs};
use super::{Exception, Loaded, Node, Os, Processor};
use crate::{Digest, HashFunction};

/// The paper's security exception, for an operating system that breaks the rules.
const MISUSE: Fault = Fault::Tampered(Evidence::Unlocated);

/// A pair is *resident* if it is cached or pinned. Every resident pair is verified and current.
pub(super) struct Trusted {
    pub(super) pairs: Pairs,
    pub(super) root: Digest,
    pub(super) cache: Cache,
    /// The pair last used at each depth in this miss, whatever the cache has dropped since.
    pub(super) pinned: Lines,
    /// The verification buffer: pairs that have been read and not checked.
    buffer: Lines,
    pub(super) hash: PairHash,
}

impl Trusted {
    pub(super) fn new(
        keys: &Keys,
        pairs: Pairs,
        function: HashFunction,
        cache: Geometry,
    ) -> Result<Self, ConfigError> {
        let (leaves_len, digests_len) = (pairs.of_leaves.item_len(), pairs.of_digests.item_len());
        Ok(Self {
            pairs,
            root: Digest::default(),
            hash: PairHash::new(keys, &pairs, function)?,
            cache: Cache::new(cache, leaves_len.max(digests_len), 0),
            pinned: Lines::new(&pairs),
            buffer: Lines::new(&pairs),
        })
    }

    /// Has `os` make `node` resident, pins it, and returns when it is verified.
    pub(super) fn demand<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        os: &mut dyn Os,
        node: Node,
        at: T,
    ) -> Result<T, Fault> {
        let mut miss = Miss { trusted: self, bus, at, fault: None };
        // What the routine reports counts for nothing.
        let _ = os.load_page_info(&mut miss, node);
        miss.fault.map_or(Ok(()), Err)?;
        Ok(at.max(T::at(self.pin(Pair::of(node)).ok_or(MISUSE)?)))
    }

    /// Ends the miss before, whose path is no longer pinned.
    pub(super) fn unpin(&mut self) {
        self.pinned.clear();
        self.buffer.clear();
    }

    /// Updates are written through, so no cached node is ever dirty.
    pub(super) fn switch_process(&mut self) {
        self.unpin();
        self.cache.clear();
    }

    pub(super) fn heap_size(&self) -> usize {
        let lines = self.pinned.heap_size() + self.buffer.heap_size();
        self.cache.heap_size() + self.hash.heap_size() + lines
    }

    /// If `pair` is resident, pins it and tells since when it has been verified.
    fn pin(&mut self, pair: Pair) -> Option<Cycle> {
        self.pinned.since(pair).or_else(|| {
            let slot = self.cache.lookup(pair.key())?;
            let (line, since) = (self.pinned.pair_mut(pair), self.cache.ready(slot, Cycle(0)));
            line.copy_from_slice(&self.cache.bytes(slot)[..line.len()]);
            self.pinned.hold(pair, since.verified);
            Some(since.verified)
        })
    }

    fn load_node<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        address: Address,
        node: Node,
        at: T,
    ) -> Result<Loaded, Fault> {
        let pair = self.pairs.checked(node).ok_or(MISUSE)?;
        // Only a pair that is not resident enters the buffer, and the only way to become resident
        // is to leave it. So a check never overwrites a resident pair.
        if self.pin(pair).is_some() {
            return Ok(Loaded::Resident);
        }
        let (region, _) = self.pairs.place(pair);
        let item = region.index_of(address).ok_or(MISUSE)?;
        let arrival = bus.read(region, item, self.buffer.pair_mut(pair), at)?;
        // The position is latched here: the check takes none from the operating system.
        self.buffer.hold(pair, arrival.last.cycle());
        Ok(Loaded::Buffered)
    }

    fn hash_check<T: Time>(&mut self, bus: &mut Bus<T>, depth: u32) -> Result<(), Fault> {
        let (pair, arrived) = self.buffer.take(depth).ok_or(MISUSE)?;
        let (expected, known) = self.value(pair.parent).ok_or(MISUSE)?;
        let bytes = self.buffer.pair_mut(pair);
        let digest = self.hash.parent_of(pair, bytes)?;
        if !expected.is_written() {
            bytes.fill(0);
        } else if digest != expected {
            return Err(Fault::Tampered(Evidence::Metadata(self.pairs.address(pair))));
        }
        // The instruction cannot start before the parent is resident, so hashes do not overlap.
        let checked = bus.hash(bytes.len(), T::at(arrived.max(known)));
        self.pinned.pair_mut(pair).copy_from_slice(bytes);
        self.pinned.hold(pair, checked.cycle());
        if self.cache.directory().geometry().entries() > 0 {
            // Demand never waits for background work.
            let ready = if bus.is_background() { T::default() } else { checked };
            self.cache.install(pair.key(), bytes, LineState::default(), Ready::at(ready));
        }
        Ok(())
    }

    /// The value of `node`, which is not a leaf, if it is the root or resident.
    fn value(&mut self, node: Node) -> Option<(Digest, Cycle)> {
        if node.depth == 0 {
            return Some((self.root, Cycle(0)));
        }
        let since = self.pin(Pair::of(node))?;
        Some((Digest::from_bytes(self.pinned.node(node)), since))
    }
}

/// The processor as the operating system sees it during one miss.
struct Miss<'a, 'b, T: Time> {
    trusted: &'a mut Trusted,
    bus: &'a mut Bus<'b, T>,
    at: T,
    /// The first fault, after which no instruction runs.
    fault: Option<Fault>,
}

impl<T: Time> Miss<'_, '_, T> {
    fn execute<R>(
        &mut self,
        instruction: impl FnOnce(&mut Trusted, &mut Bus<T>, T) -> Result<R, Fault>,
    ) -> Result<R, Exception> {
        let result = match self.fault {
            None => instruction(self.trusted, self.bus, self.at),
            Some(fault) => Err(fault),
        };
        self.fault = result.as_ref().err().copied();
        result.map_err(|_| Exception)
    }
}

impl<T: Time> Sealed for Miss<'_, '_, T> {}

impl<T: Time> Processor for Miss<'_, '_, T> {
    fn depth(&self) -> u32 {
        self.trusted.pairs.depth
    }

    fn address_of(&self, node: Node) -> Option<Address> {
        let pairs = &self.trusted.pairs;
        pairs.checked(node).map(|pair| pairs.address(pair))
    }

    fn load_node(&mut self, address: Address, node: Node) -> Result<Loaded, Exception> {
        self.execute(|trusted, bus, at| trusted.load_node(bus, address, node, at))
    }

    fn hash_check(&mut self, depth: u32) -> Result<(), Exception> {
        self.execute(|trusted, bus, _| trusted.hash_check(bus, depth))
    }

    fn switch_process(&mut self) {
        self.trusted.switch_process();
    }
}
