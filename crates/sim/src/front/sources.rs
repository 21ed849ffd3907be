//! Which requests a load's value comes from.
//!
//! A trace names a load's dependences among all loads, but most of those hit the L1 and are never
//! timed. Such a load passes on what it waited for itself, and the fill of the line that it hit.

use memward_trace::Dependences;

/// A set of demand requests, which are numbered from one.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sources {
    newest: u64,
    /// The lowest bit is request `newest`. Any more than 63 older are taken to have finished.
    members: u64,
}

impl Sources {
    #[inline]
    pub(super) fn only(request: u64) -> Self {
        Self { newest: request, members: 1 }
    }

    #[inline]
    pub(super) fn union(self, other: Self) -> Self {
        let newest = self.newest.max(other.newest);
        Self { newest, members: self.seen_from(newest) | other.seen_from(newest) }
    }

    /// The members as bits, of which the lowest is request `latest`.
    #[inline]
    pub(super) fn seen_from(self, latest: u64) -> u64 {
        self.members.unbounded_shl((latest - self.newest).min(64) as u32)
    }
}

/// The sources of the latest loads.
#[derive(Debug)]
pub(super) struct Loads {
    recent: [Sources; Dependences::MAX_DISTANCE],
    count: usize,
}

impl Loads {
    pub(super) fn new() -> Self {
        Self { recent: [Sources::default(); _], count: 0 }
    }

    /// What the next load has to wait for.
    #[inline]
    pub(super) fn needed_by(&self, dependences: Dependences) -> Sources {
        let of = |distance| self.recent[self.count.wrapping_sub(distance) % self.recent.len()];
        dependences.distances().map(of).fold(Sources::default(), Sources::union)
    }

    #[inline]
    pub(super) fn push(&mut self, sources: Sources) {
        self.recent[self.count % self.recent.len()] = sources;
        self.count = self.count.wrapping_add(1);
    }
}
