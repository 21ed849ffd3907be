//! When a unit is taken.

use alloc::vec::Vec;

use memward_core::{Cycle, Cycles};

/// The most separate spans that a calendar remembers.
const MAX_SPANS: usize = 2048;

/// Most bookings fall among this many of the latest spans.
const RECENT: usize = 8;

/// The cycles from `start` up to `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) start: Cycle,
    pub(crate) end: Cycle,
}

/// The busy cycles of one unit. Bookings may come in any order of time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Calendar {
    /// In order, with a gap after each.
    earlier: Vec<Span>,
    /// Kept apart, since most bookings touch no other.
    latest: Span,
}

impl Calendar {
    /// Takes the earliest `length` free cycles from `ready` on, around whatever is booked already.
    /// Returns the span from the first of them to the last.
    #[inline]
    pub(crate) fn book(&mut self, ready: Cycle, length: Cycles) -> Span {
        if ready < self.latest.start {
            return self.book_among_earlier(ready, length);
        }
        if ready > self.latest.end {
            self.make_room();
            self.earlier.push(self.latest);
            self.latest = Span { start: ready, end: ready };
        }
        let start = self.latest.end;
        self.latest.end += length;
        Span { start, end: self.latest.end }
    }

    fn book_among_earlier(&mut self, ready: Cycle, length: Cycles) -> Span {
        self.make_room();
        let first = self.first_reaching(ready);
        let (mut next, mut merged) = (first, Span { start: ready, end: ready });
        if let Some(&span) = self.earlier.get(first).filter(|span| span.start <= ready) {
            (next, merged) = (first + 1, span);
        }
        let start = merged.end;
        merged.end += length;

        // Each span that the booking runs into pushes its end back, and becomes one with it.
        let mut end = merged.end;
        while let Some(span) = self.earlier.get(next).filter(|span| span.start <= merged.end) {
            merged.absorb(*span, &mut end);
            next += 1;
        }
        if self.latest.start <= merged.end {
            merged.absorb(self.latest, &mut end);
            self.earlier.truncate(first);
            self.latest = merged;
        } else if next == first {
            self.earlier.insert(first, merged);
        } else {
            self.earlier[first] = merged;
            self.earlier.drain(first + 1..next);
        }
        Span { start, end }
    }

    /// The index of the first earlier span that ends at `time` or after.
    fn first_reaching(&self, time: Cycle) -> usize {
        let (old, recent) = self.earlier.split_at(self.earlier.len().saturating_sub(RECENT));
        match recent.iter().rposition(|span| span.end < time) {
            Some(index) => old.len() + index + 1,
            None => old.partition_point(|span| span.end < time),
        }
    }

    /// Counts the gaps of the distant past as busy, so that no cycle is ever granted twice.
    #[inline]
    fn make_room(&mut self) {
        if self.earlier.len() >= MAX_SPANS {
            self.earlier.drain(..MAX_SPANS / 2);
            self.earlier[0].start = Cycle(0);
        }
    }
}

impl Span {
    /// Grows by `other`. The booking's `end` moves too, unless it only touches `other`.
    #[inline]
    fn absorb(&mut self, other: Self, end: &mut Cycle) {
        let overlaps = other.start < self.end;
        self.end += other.end - other.start;
        if overlaps {
            *end = self.end;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest::proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn agrees_with_a_flag_for_each_cycle(bookings in vec((0..600u64, 1..12u64), 1..80)) {
            let (mut calendar, mut taken) = (Calendar::default(), [false; 2000]);
            for (ready, length) in bookings {
                let free = (ready..).filter(|&cycle| !taken[cycle as usize]);
                let granted: Vec<_> = free.take(length as usize).collect();
                granted.iter().for_each(|&cycle| taken[cycle as usize] = true);
                let (start, end) = (Cycle(granted[0]), Cycle(granted[granted.len() - 1] + 1));
                assert_eq!(calendar.book(Cycle(ready), Cycles(length)), Span { start, end });
            }
        }
    }

    #[test]
    fn memory_is_bounded_and_forgotten_cycles_are_not_granted_again() {
        let mut calendar = Calendar::default();
        for index in 0..100_000 {
            calendar.book(Cycle(index * 10), Cycles(5));
        }
        assert!(calendar.earlier.len() <= MAX_SPANS);
        assert!(calendar.book(Cycle(0), Cycles(1)).start > Cycle(900_000));
    }
}
