//! Counter mode and line tags, with versions from a counter tree: `bonsai` and its successors.

mod sealer;

use alloc::vec;
use alloc::vec::Vec;

use memward_merkle::{CounterLevel, CounterTree, CounterTreeShape, Leaf, Renewal};
use zeroize::Zeroizing;

use super::shared::TagSettings;
use crate::ConfigError;
use crate::scheme::*;
use sealer::{Sealer, Stored};

pub(super) const PROTECTION: Protection =
    Protection::new(Secrecy::Full, Detection::Caught, Detection::Caught);

pub(super) const EVENTS: &[&str] = &["overflows", "node_overflows"];

pub(crate) const CACHE: Setting = Setting::bytes(
    "counters.cache",
    256 << 10,
    0..=1 << 30,
    "Trusted cache of counter-tree nodes, rounded down to a power of two of sets; 0 for none",
);

pub(super) const WAYS: Setting =
    Setting::number("counters.ways", 8, 1..=1024, "Associativity of the counter cache");

pub(super) const AGED: Setting = Setting::flag(
    "counters.aged",
    false,
    "Start minor counters at random values, as if long in use",
);

pub(crate) struct CounterMode {
    pub(crate) tree: CounterTree,
    nodes: Cache,
    sealer: Sealer,
    gather: Gather,
    batch: usize,
    /// Lines between their old version and their new.
    plain: Zeroizing<Vec<u8>>,
}

impl CounterMode {
    /// `levels` gives the tree's nodes from the leaves up. It ends at `roots` nodes or fewer, whose
    /// versions are kept on chip. Nodes have tags as long as those of lines.
    pub(super) fn new(
        setup: &mut Setup,
        tags: &TagSettings,
        levels: &[CounterLevel],
        roots: u64,
    ) -> Result<Self, ConfigError> {
        let sealer = Sealer::new(setup, tags)?;
        let stored = setup.line.bytes() + sealer.tag.bytes();
        let mut shape = CounterTreeShape::new(setup.lines, levels, sealer.tag);
        (shape.roots, shape.aged, shape.spare) = (roots, setup.flag(&AGED), stored);
        let tree = CounterTree::new(&mut setup.layout, &setup.keys, &shape)?;
        let entries = setup.number(&CACHE) as usize / tree.node_len();
        let geometry = Geometry::at_most(entries, setup.number(&WAYS) as usize);
        Ok(Self {
            nodes: Cache::new(geometry, tree.node_len(), tree.depth()),
            tree,
            sealer,
            gather: Gather::with_capacity(2 * setup.batch, stored * setup.batch),
            batch: setup.batch,
            plain: Zeroizing::new(vec![0; setup.line.bytes() * setup.batch]),
        })
    }

    /// Spends new versions on as much of `run` as one leaf covers, and lists that part for sealing.
    /// Returns it, and when its versions are known.
    #[inline]
    fn advance<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        cache: &Cache,
        run: Run,
        at: T,
    ) -> Result<(Run, T), Fault> {
        let leaf = self.tree.leaf(bus, &mut self.nodes, run.first, at)?;
        let part = leaf.part_of(run);
        if let Some(renewal) = self.tree.advance(&mut self.nodes, &leaf, part)? {
            self.reseal_siblings(bus, cache, &leaf, part, renewal).map_err(Fault::fatal)?;
        }
        self.sealer.clear();
        self.sealer.list(part, |line| leaf.version(&self.nodes, line));
        Ok((part, leaf.ready.verified))
    }

    /// Moves the lines of a renewed leaf to their new versions, except those in `written`.
    #[cold]
    fn reseal_siblings<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        cache: &Cache,
        leaf: &Leaf<T>,
        written: Run,
        renewal: Renewal,
    ) -> Result<(), Fault> {
        bus.count("overflows", 1);
        // The stored copy of a dirty line is dead, and may be torn.
        let is_dirty = |line: Line| cache.find(line.0).is_some_and(|slot| cache.state(slot).dirty);
        let is_live = |line: &Line| !written.contains(*line) && !is_dirty(*line);
        let mut lines = leaf.lines.lines().filter(is_live).peekable();
        while let Some(first) = lines.next() {
            let mut run = Run::single(first);
            while run.count < self.batch && lines.next_if_eq(&run.end()).is_some() {
                run.count += 1;
            }
            self.sealer.clear();
            self.sealer.list(run, |line| self.tree.previous_version(renewal, leaf, line));
            let plain = &mut self.plain[..run.count * self.sealer.lines.item_len()];
            let opened =
                read(&mut self.sealer, &mut self.gather, bus, &[run], plain, leaf.ready.verified)?;
            self.sealer.clear();
            self.sealer.list(run, |line| leaf.version(&self.nodes, line));
            self.sealer.seal(bus, first, plain, opened.verified)?;
        }
        Ok(())
    }
}

impl<T: Time> Scheme<T> for CounterMode {
    fn fetch(
        &mut self,
        bus: &mut Bus<T>,
        _: &mut Cache,
        line: Line,
        into: &mut [u8],
        at: T,
    ) -> Result<Fetched<T>, Fault> {
        let Sealer { lines, tags, .. } = &self.sealer;
        let wanted =
            |gather: &mut Gather| (gather.add(lines, line.0, 1), gather.add(tags, line.0, 1));
        let (leaf, (lines, tags)) = self.tree.leaf_with(bus, &mut self.nodes, line, at, wanted)?;
        self.sealer.clear();
        self.sealer.list(Run::single(line), |line| leaf.version(&self.nodes, line));
        let stored = Stored { gather: self.tree.gathered(), lines, tags, versions: leaf.ready };
        let ready = self.sealer.open(bus, stored, into)?;
        self.tree.settle(bus, &mut self.nodes, at)?;
        Ok(Fetched::new(ready))
    }

    fn evict(
        &mut self,
        bus: &mut Bus<T>,
        cache: &mut Cache,
        line: Line,
        slot: Slot,
        at: T,
    ) -> Result<(), Fault> {
        let (_, versioned) = self.advance(bus, cache, Run::single(line), at)?;
        self.sealer.seal(bus, line, cache.bytes(slot), versioned)?;
        self.tree.settle(bus, &mut self.nodes, at)
    }

    fn flush(&mut self, bus: &mut Bus<T>, _: &mut Cache, at: T) -> Result<(), Fault> {
        self.tree.flush(bus, &mut self.nodes, at)
    }

    fn forget(&mut self) {
        self.nodes.clear();
    }

    fn next_written(
        &mut self,
        bus: &mut Bus<T>,
        _: &mut Cache,
        from: Line,
        at: T,
    ) -> Result<Option<Line>, Fault> {
        self.tree.next_written(bus, &mut self.nodes, from, at)
    }

    fn batched(&mut self) -> Option<&mut dyn Batched<T>> {
        Some(self)
    }

    fn heap_size(&self) -> usize {
        let buffers = self.gather.heap_size() + self.plain.len();
        self.tree.heap_size() + self.nodes.heap_size() + self.sealer.heap_size() + buffers
    }
}

impl<T: Time> Batched<T> for CounterMode {
    fn read(
        &mut self,
        bus: &mut Bus<T>,
        runs: &[Run],
        into: &mut [u8],
        at: T,
    ) -> Result<(), Fault> {
        for run in runs {
            self.tree.prefetch(bus, run.first);
            bus.prefetch(&self.sealer.lines, run.first.0);
            bus.prefetch(&self.sealer.tags, run.first.0);
        }
        self.sealer.clear();
        for mut rest in runs.iter().copied() {
            while rest.count > 0 {
                let leaf = self.tree.leaf(bus, &mut self.nodes, rest.first, at)?;
                let part = leaf.part_of(rest);
                self.sealer.list(part, |line| leaf.version(&self.nodes, line));
                self.tree.settle(bus, &mut self.nodes, at)?;
                rest = rest.after(part);
            }
        }
        read(&mut self.sealer, &mut self.gather, bus, runs, into, at).map(drop)
    }

    fn write(
        &mut self,
        bus: &mut Bus<T>,
        cache: &Cache,
        mut run: Run,
        mut bytes: &[u8],
        at: T,
    ) -> Result<(), Fault> {
        while run.count > 0 {
            let (part, versioned) = self.advance(bus, cache, run, at)?;
            let (plain, rest) = bytes.split_at(part.count * self.sealer.lines.item_len());
            // The old versions are gone, and no cached copy is left to try again with.
            self.sealer.seal(bus, part.first, plain, versioned).map_err(Fault::fatal)?;
            self.tree.settle(bus, &mut self.nodes, at)?;
            (run, bytes) = (run.after(part), rest);
        }
        Ok(())
    }
}

/// Reads the lines of `runs`, which `sealer` has listed, in one round trip, and opens them.
#[inline]
fn read<T: Time>(
    sealer: &mut Sealer,
    gather: &mut Gather,
    bus: &mut Bus<T>,
    runs: &[Run],
    into: &mut [u8],
    at: T,
) -> Result<Ready<T>, Fault> {
    gather.clear();
    let mut add = |region| {
        runs.iter().map(|run| gather.add(region, run.first.0, run.count)).reduce(Piece::through)
    };
    let (Some(lines), Some(tags)) = (add(&sealer.lines), add(&sealer.tags)) else {
        return Ok(Ready::at(at));
    };
    bus.gather(gather, at)?;
    sealer.open(bus, Stored { gather, lines, tags, versions: Ready::at(at) }, into)
}
