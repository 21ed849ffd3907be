//! Trusted storage for lines and nodes.

mod admission;
mod directory;
mod geometry;
mod queue;
#[cfg(test)]
mod tests;
mod warm;

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use zeroize::Zeroizing;

use crate::{AlignedBytes, Cycle, Ready, Time, copy};
use admission::Admission;
pub use directory::{Directory, Slot};
pub use geometry::{Geometry, Policy};
use queue::Queue;

/// Places of the eviction queue that [`Cache::offer`] leaves to [`Cache::install`]: one for a
/// node, one for the line under it, and one for the parent of whichever is being written back.
const RESERVED: usize = 3;

/// A set-associative cache in trusted memory, with a queue for what it evicts.
///
/// Installing an entry never does I/O. A victim that needs work moves to the queue, where
/// [`find`](Self::find) still sees it, until the owner has written it back and
/// [`release`](Self::release)d it. So evictions do not recurse, a stale stored copy is never
/// fetched, and a failed write loses nothing. With [`Geometry::NONE`] everything passes through
/// the queue.
///
/// A [`Slot`] stays valid until the next `install`, `offer` or `retire`; one in the queue stays
/// valid until it is released. After that it may stand for another entry, and nothing checks. Keys
/// must be less than `u64::MAX`. The contents are wiped on drop.
pub struct Cache {
    directory: Directory,
    /// Its slots follow those of the directory.
    queue: Queue,
    entry_len: usize,
    bytes: Zeroizing<AlignedBytes>,
    states: Vec<LineState>,
    /// Empty until a meter is in use.
    ready: Vec<Ready<Cycle>>,
    admission: Admission,
}

/// What a cache knows of an entry besides its bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineState {
    /// It differs from its stored copy.
    pub dirty: bool,
    /// It is replaced only if its whole set is locked, and then goes through the queue.
    pub locked: bool,
    /// It goes through the queue even when clean, because the scheme must hear that it left.
    pub watched: bool,
    /// The scheme's own: a stamp, or an owner.
    pub word: u64,
}

impl LineState {
    /// Whether the entry must go through the queue when it leaves.
    #[inline]
    pub fn needs_eviction(self) -> bool {
        self.dirty | self.locked | self.watched
    }
}

impl Cache {
    /// An empty cache of entries of `entry_len` bytes. Its queue has `queue` places more than
    /// one entry at a time needs. For the nodes of a tree, that is the number of levels.
    pub fn new(geometry: Geometry, entry_len: usize, queue: usize) -> Self {
        let slots = geometry.entries() + queue + RESERVED;
        Self {
            directory: Directory::new(geometry),
            queue: Queue::new(geometry.entries()..slots),
            entry_len,
            bytes: Zeroizing::new(AlignedBytes::new(slots * entry_len)),
            states: vec![LineState::default(); slots],
            ready: Vec::new(),
            admission: Admission::default(),
        }
    }

    /// The same cache, which [`admits`](Self::admits) only some keys.
    #[doc(hidden)]
    #[must_use]
    pub fn selective(self) -> Self {
        Self { admission: Admission::new(self.directory.geometry().entries()), ..self }
    }

    /// Notes that `key` has missed, and says whether it is worth installing.
    #[doc(hidden)]
    #[inline(always)]
    pub fn admits(&mut self, key: u64) -> bool {
        self.admission.admits(key)
    }

    /// The tags of the cache proper, without the queue.
    #[inline]
    pub fn directory(&self) -> &Directory {
        &self.directory
    }

    /// The slot that holds `key`, in the cache or the queue. This is not a use of it.
    #[inline(always)]
    pub fn find(&self, key: u64) -> Option<Slot> {
        match self.directory.find(key) {
            None => self.queue.find(key),
            found => found,
        }
    }

    /// How many of the `count` keys from `first` on are absent, before one that is present.
    #[doc(hidden)]
    #[inline]
    pub fn absent(&self, first: u64, count: usize) -> usize {
        let queued = self.queued_keys().filter_map(|key| key.checked_sub(first));
        queued.fold(self.directory.absent(first, count) as u64, u64::min) as usize
    }

    /// The slot that holds `key`, noting the use.
    #[inline(always)]
    pub fn lookup(&mut self, key: u64) -> Option<Slot> {
        let Some(slot) = self.directory.find(key) else { return self.queue.find(key) };
        self.directory.touch(slot);
        Some(slot)
    }

    /// Adds an entry for `key`, which must be absent, that starts with `bytes`.
    ///
    /// # Hazard
    /// If `bytes` is shorter than an entry, the rest is left over from another one. Overwrite it.
    ///
    /// # Panics
    /// If `bytes` is longer than an entry, and in debug builds if `key` is present.
    #[inline(always)]
    pub fn install<T: Time>(
        &mut self,
        key: u64,
        bytes: &[u8],
        state: LineState,
        ready: Ready<T>,
    ) -> Slot {
        debug_assert!(self.find(key).is_none());
        let slot = match self.directory.oldest(key) {
            Some(slot) if !self.states[slot.0].needs_eviction() => {
                self.directory.fill(slot, key);
                slot
            }
            oldest => self.displace(oldest, key),
        };
        copy(&mut self.bytes_mut(slot)[..bytes.len()], bytes);
        self.states[slot.0] = state;
        self.set_ready(slot, ready);
        slot
    }

    /// Adds a clean entry for `key`, which must be absent, to the queue.
    #[doc(hidden)]
    #[inline(always)]
    pub fn pass(&mut self, key: u64, bytes: &[u8]) -> Slot {
        let slot = self.enqueue(key);
        copy(self.bytes_mut(slot), bytes);
        slot
    }

    /// [Installs](Self::install) a clean entry that the caller can do without, unless the queue is
    /// short of room.
    #[inline]
    pub fn offer<T: Time>(&mut self, key: u64, bytes: &[u8], ready: Ready<T>) {
        if self.queue.room() > RESERVED {
            self.install(key, bytes, LineState::default(), ready);
        }
    }

    /// Takes the entry in `slot` out of the cache proper: to the queue if it
    /// [needs eviction](LineState::needs_eviction), and otherwise for good.
    #[inline]
    pub fn retire(&mut self, slot: Slot) {
        if slot.0 >= self.directory.geometry().entries() {
            return;
        }
        let Some(key) = self.directory.key(slot) else { return };
        self.directory.vacate(slot);
        if self.states[slot.0].needs_eviction() {
            self.move_to_queue(key, slot);
        }
        self.states[slot.0] = LineState::default();
    }

    /// The number of entries in the queue.
    #[inline]
    pub fn queue_len(&self) -> usize {
        self.queue.len()
    }

    /// The keys in the queue.
    #[doc(hidden)]
    #[inline]
    pub fn queued_keys(&self) -> impl Iterator<Item = u64> {
        self.queue.waiting().iter().map(|&(key, _)| key)
    }

    /// The queued entry with the lowest key, which in a tree is the furthest from the root.
    #[inline]
    pub fn next_victim(&self) -> Option<(u64, Slot)> {
        self.queue.waiting().last().copied()
    }

    /// Forgets the entry in `slot`, whatever its state.
    #[inline]
    pub fn release(&mut self, slot: Slot) {
        self.states[slot.0] = LineState::default();
        match slot.0 < self.directory.geometry().entries() {
            true => self.directory.vacate(slot),
            false => self.queue.remove(slot),
        }
    }

    /// Forgets every entry of the cache proper, whatever its state.
    pub fn clear(&mut self) {
        self.directory.slots().for_each(|slot| self.release(slot));
        self.admission.restart();
    }

    /// The bytes in `slot`.
    #[inline]
    pub fn bytes(&self, slot: Slot) -> &[u8] {
        self.bytes.part(slot.0 * self.entry_len, self.entry_len)
    }

    /// The bytes in `slot`, to change. Marking it dirty is up to the caller.
    #[inline]
    pub fn bytes_mut(&mut self, slot: Slot) -> &mut [u8] {
        self.bytes.part_mut(slot.0 * self.entry_len, self.entry_len)
    }

    /// The state of `slot`.
    #[inline]
    pub fn state(&self, slot: Slot) -> LineState {
        self.states[slot.0]
    }

    /// The state of `slot`, to change.
    #[inline]
    pub fn state_mut(&mut self, slot: Slot) -> &mut LineState {
        &mut self.states[slot.0]
    }

    /// When the entry in `slot` is ready for an access made at `at`: its fill may be in flight.
    #[inline]
    pub fn ready<T: Time>(&self, slot: Slot, at: T) -> Ready<T> {
        let filled = self.ready.get(slot.0).filter(|_| T::METERED).copied().unwrap_or_default();
        Ready { usable: T::at(filled.usable), verified: T::at(filled.verified) }.and(Ready::at(at))
    }

    /// The bytes of trusted heap that it holds.
    pub fn heap_size(&self) -> usize {
        let tables =
            self.queue.heap_size() + self.admission.heap_size() + size_of_val(&*self.states);
        self.directory.heap_size() + self.bytes.heap_size() + tables
    }

    #[inline]
    fn range(&self, slot: Slot) -> Range<usize> {
        let start = slot.0 * self.entry_len;
        start..start + self.entry_len
    }

    /// Finds `key` a slot when the `oldest` of its set cannot just be dropped.
    #[inline(never)]
    fn displace(&mut self, oldest: Option<Slot>, key: u64) -> Slot {
        let Some(mut slot) = oldest else { return self.enqueue(key) };
        if self.states[slot.0].locked {
            slot = self.directory.victim(key, |slot| !self.states[slot.0].locked).unwrap_or(slot);
        }
        if let Some(victim) = self.directory.key(slot)
            && self.states[slot.0].needs_eviction()
        {
            self.move_to_queue(victim, slot);
        }
        self.directory.fill(slot, key);
        slot
    }

    #[inline(always)]
    fn move_to_queue(&mut self, key: u64, slot: Slot) {
        let queued = self.enqueue(key);
        let (from, to) = (self.range(slot), self.range(queued));
        let (proper, queue) = self.bytes.split_at_mut(to.start);
        copy(&mut queue[..self.entry_len], &proper[from]);
        self.states[queued.0] = self.states[slot.0];
        if let Some(&ready) = self.ready.get(slot.0) {
            self.set_ready(queued, ready);
        }
    }

    #[inline]
    fn enqueue(&mut self, key: u64) -> Slot {
        if self.queue.room() == 0 {
            self.lengthen_queue();
        }
        self.queue.push(key)
    }

    /// For an owner that installs more entries at a time than it declared.
    #[cold]
    fn lengthen_queue(&mut self) {
        let mut bytes = AlignedBytes::new(self.bytes.len() + self.entry_len);
        bytes[..self.bytes.len()].copy_from_slice(&self.bytes);
        self.bytes = Zeroizing::new(bytes);
        self.queue.add_slot(Slot(self.states.len()));
        self.states.push(LineState::default());
    }

    #[inline]
    fn set_ready<T: Time>(&mut self, slot: Slot, ready: Ready<T>) {
        if T::METERED {
            if self.ready.len() <= slot.0 {
                self.ready.resize(self.states.len(), Ready::default());
            }
            let Ready { usable, verified } = ready;
            self.ready[slot.0] = Ready { usable: usable.cycle(), verified: verified.cycle() };
        }
    }
}

impl fmt::Debug for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cache")
            .field("geometry", &self.directory.geometry())
            .finish_non_exhaustive()
    }
}
