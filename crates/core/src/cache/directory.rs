//! Which keys a set-associative cache holds, and which goes next.

use alloc::boxed::Box;
use alloc::vec;
use core::ops::Range;

use crate::ConfigError;

/// Marks a place that holds nothing. No line or node has this number.
pub(super) const VACANT: u64 = u64::MAX;

/// The shape of a set-associative cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    sets: usize,
    ways: usize,
    policy: Policy,
}

impl Geometry {
    /// No cache at all.
    pub const NONE: Self = Self { sets: 1, ways: 0, policy: Policy::Lru };

    /// The most entries that a cache may have.
    pub const MAX_ENTRIES: usize = 1 << 24;

    /// The most ways that a set may have. A lookup takes time in proportion to them.
    pub const MAX_WAYS: usize = 1 << 14;

    /// An LRU cache of `entries` entries in sets of `ways`. With fewer entries than ways it is
    /// one set. Errors are blamed on `key`.
    ///
    /// # Errors
    /// If the sets do not come to a power of two, or a limit is passed.
    pub fn new(key: &str, entries: usize, ways: usize) -> Result<Self, ConfigError> {
        if entries == 0 {
            return Ok(Self::NONE);
        }
        let refuse = |reason| {
            Err(ConfigError::new(key, format_args!("{entries} entries in {ways} ways: {reason}")))
        };
        let ways = ways.min(entries);
        if entries > Self::MAX_ENTRIES {
            return refuse("the limit is 16,777,216 entries");
        }
        if !(1..=Self::MAX_WAYS).contains(&ways) {
            return refuse("the ways must be from 1 to 16,384");
        }
        if !entries.is_multiple_of(ways) || !(entries / ways).is_power_of_two() {
            return refuse("the number of sets must be a power of two");
        }
        Ok(Self { sets: entries / ways, ways, policy: Policy::Lru })
    }

    /// The largest LRU cache of at most `entries` entries, in a power of two of sets of `ways`.
    pub fn at_most(entries: usize, ways: usize) -> Self {
        let entries = entries.min(Self::MAX_ENTRIES);
        let ways = ways.clamp(1, Self::MAX_WAYS).min(entries);
        let sets = entries.checked_div(ways).map_or(1, |sets| 1 << sets.ilog2());
        Self { sets, ways, policy: Policy::Lru }
    }

    /// The same shape under `policy`.
    #[must_use]
    pub const fn with_policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// The number of sets.
    pub const fn sets(self) -> usize {
        self.sets
    }

    /// The number of entries in a set.
    pub const fn ways(self) -> usize {
        self.ways
    }

    /// The number of entries in all.
    #[inline]
    pub const fn entries(self) -> usize {
        self.sets * self.ways
    }
}

/// Which entry of a full set is replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Policy {
    /// The one that was used longest ago.
    #[default]
    Lru,
    /// The one that came in first.
    Fifo,
}

/// A place in a cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub(super) usize);

impl Slot {
    /// The slot's number, for keeping something about each slot in an array.
    #[inline]
    pub const fn index(self) -> usize {
        self.0
    }
}

/// The tags of a set-associative cache, without contents. A key's low bits choose its set.
///
/// Keys must be less than `u64::MAX`.
#[derive(Clone, Debug)]
pub struct Directory {
    geometry: Geometry,
    keys: Box<[u64]>,
    /// When each slot was last used or filled; zero if it is vacant.
    ages: Box<[u64]>,
    clock: u64,
}

impl Directory {
    /// An empty directory.
    pub fn new(geometry: Geometry) -> Self {
        let entries = geometry.entries();
        Self {
            geometry,
            keys: vec![VACANT; entries].into(),
            ages: vec![0; entries].into(),
            clock: 0,
        }
    }

    /// Its shape.
    #[inline]
    pub fn geometry(&self) -> Geometry {
        self.geometry
    }

    /// The slot that holds `key`. This is not a use of it.
    #[inline]
    pub fn find(&self, key: u64) -> Option<Slot> {
        let set = self.range(key);
        let first = set.start;
        self.keys[set].iter().position(|&held| held == key).map(|way| Slot(first + way))
    }

    /// Notes a use of `slot`.
    #[inline]
    pub fn touch(&mut self, slot: Slot) {
        if self.geometry.policy == Policy::Lru {
            self.renew(slot);
        }
    }

    /// The slot that `key` should take: a vacant one of its set, or else the next to be replaced
    /// among those that are `eligible`.
    #[inline]
    pub fn victim(&self, key: u64, eligible: impl Fn(Slot) -> bool) -> Option<Slot> {
        let set = self.range(key);
        let ages = self.ages[set.clone()].iter().zip(set.map(Slot));
        ages.filter(|&(_, slot)| eligible(slot)).min_by_key(|&(&age, _)| age).map(|(_, slot)| slot)
    }

    /// Puts `key` in `slot`, which [`victim`](Self::victim) chose for it.
    #[inline]
    pub fn fill(&mut self, slot: Slot, key: u64) {
        self.keys[slot.0] = key;
        self.renew(slot);
    }

    /// Empties `slot`.
    #[inline]
    pub fn vacate(&mut self, slot: Slot) {
        self.keys[slot.0] = VACANT;
        self.ages[slot.0] = 0;
    }

    /// The key in `slot`, unless it is vacant.
    #[inline]
    pub fn key(&self, slot: Slot) -> Option<u64> {
        Some(self.keys[slot.0]).filter(|&key| key != VACANT)
    }

    /// The slots of the set that `key` belongs to.
    #[inline]
    pub fn set(&self, key: u64) -> impl Iterator<Item = Slot> + use<> {
        self.range(key).map(Slot)
    }

    /// All slots, vacant or not.
    pub fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        (0..self.keys.len()).map(Slot)
    }

    /// The bytes of heap that it holds.
    pub fn heap_size(&self) -> usize {
        size_of_val(&*self.keys) + size_of_val(&*self.ages)
    }

    #[inline]
    fn range(&self, key: u64) -> Range<usize> {
        let first = (key as usize & (self.geometry.sets - 1)) * self.geometry.ways;
        first..first + self.geometry.ways
    }

    #[inline]
    fn renew(&mut self, slot: Slot) {
        self.clock += 1;
        self.ages[slot.0] = self.clock;
    }
}
