//! A cache that holds no data.

use std::iter;
use std::ops::Range;

use memward_core::{Directory, Hits, Slot};

use crate::machine::CacheShape;

/// The tags of a write-back cache or a TLB. Its keys are addresses divided by its unit.
#[derive(Debug)]
pub(super) struct Tags {
    directory: Directory,
    lines: Box<[LineInfo]>,
    shift: u32,
    /// For each set, the key used last and its slot. Using it again changes nothing in the
    /// directory, and most accesses do.
    latest: Box<[(u64, usize)]>,
    pub(super) hits: Hits,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LineInfo {
    pub(super) dirty: bool,
    /// The number of the demand request that brought the line in, which may be in flight.
    pub(super) filled_by: u64,
}

const NO_KEY: (u64, usize) = (u64::MAX, 0);

impl Tags {
    pub(super) fn new(shape: CacheShape) -> Self {
        Self {
            directory: Directory::new(shape.geometry),
            lines: vec![LineInfo::default(); shape.geometry.entries()].into(),
            shift: shape.unit.trailing_zeros(),
            latest: vec![NO_KEY; shape.geometry.sets()].into(),
            hits: Hits::default(),
        }
    }

    /// The keys of the lines that `bytes` touch.
    #[inline]
    pub(super) fn keys(&self, bytes: &Range<u64>) -> Range<u64> {
        bytes.start >> self.shift..((bytes.end - 1) >> self.shift) + 1
    }

    /// The bytes of the line with `key`, short of the very last address, which no trace uses.
    #[inline]
    pub(super) fn bytes(&self, key: u64) -> Range<u64> {
        let start = key << self.shift;
        start..start.saturating_add(1 << self.shift)
    }

    /// The slot of the line that holds all of `bytes`, if that is the one of its set used last.
    #[inline]
    pub(super) fn find_latest(&self, bytes: &Range<u64>) -> Option<usize> {
        let (key, last) = (bytes.start >> self.shift, (bytes.end - 1) >> self.shift);
        let (latest, slot) = self.latest[self.set(key)];
        (latest == key && last == key).then_some(slot)
    }

    /// Counts a use of the slot that [`find_latest`](Self::find_latest) gave.
    #[inline]
    pub(super) fn use_again(&mut self, slot: usize) -> &mut LineInfo {
        self.hits.lookups += 1;
        &mut self.lines[slot]
    }

    /// Counts a use of `key`, and returns its line if it is here.
    #[inline]
    pub(super) fn lookup(&mut self, key: u64) -> Option<&mut LineInfo> {
        self.hits.lookups += 1;
        let slot = self.directory.find(key)?;
        self.directory.touch(slot);
        self.latest[self.set(key)] = (key, slot.index());
        Some(&mut self.lines[slot.index()])
    }

    /// Counts a miss and brings `key` in. Returns the bytes of a dirty victim.
    pub(super) fn fill(&mut self, key: u64, line: LineInfo) -> Option<Range<u64>> {
        self.hits.misses += 1;
        let slot = self.directory.victim(key, |_| true)?;
        let victim = self.clean(slot);
        self.directory.fill(slot, key);
        self.lines[slot.index()] = line;
        self.latest[self.set(key)] = (key, slot.index());
        victim
    }

    /// Marks the lines that `bytes` touch clean, or all lines if that is empty. Returns the bytes
    /// of those that were dirty.
    pub(super) fn copy_back(&mut self, bytes: &Range<u64>) -> Vec<Range<u64>> {
        self.select(bytes).into_iter().filter_map(|slot| self.clean(slot)).collect()
    }

    /// Drops the lines that `bytes` touch, or all lines if that is empty.
    pub(super) fn invalidate(&mut self, bytes: &Range<u64>) {
        for slot in self.select(bytes) {
            self.directory.vacate(slot);
            self.lines[slot.index()] = LineInfo::default();
            self.latest[slot.index() / self.directory.geometry().ways()] = NO_KEY;
        }
    }

    #[inline]
    fn set(&self, key: u64) -> usize {
        key as usize & (self.latest.len() - 1)
    }

    fn clean(&mut self, slot: Slot) -> Option<Range<u64>> {
        let dirty = std::mem::take(&mut self.lines[slot.index()].dirty);
        self.directory.key(slot).filter(|_| dirty).map(|key| self.bytes(key))
    }

    /// A whole cache goes in Dinero IV's order: from the last set down, oldest line first.
    fn select(&self, bytes: &Range<u64>) -> Vec<Slot> {
        if !bytes.is_empty() {
            return self.keys(bytes).filter_map(|key| self.directory.find(key)).collect();
        }
        let is_held = |slot| self.directory.key(slot).is_some();
        let mut left: Vec<_> = self.directory.slots().map(is_held).collect();
        let mut slots = Vec::new();
        for set in (0..self.directory.geometry().sets() as u64).rev() {
            slots.extend(iter::from_fn(|| {
                let slot = self.directory.victim(set, |slot| left[slot.index()])?;
                left[slot.index()] = false;
                Some(slot)
            }));
        }
        slots
    }
}
