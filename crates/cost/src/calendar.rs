//! When a unit is taken.

use alloc::boxed::Box;
use core::ops::Range;
use core::{fmt, mem};

use memward_core::{Cycle, Cycles};

/// The most spans that a calendar remembers besides the current one.
const MAX_SPANS: usize = 2048;

/// The most spans that cross the hole one by one.
const NEAR: usize = 16;

/// The cycles from `start` up to `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) start: Cycle,
    pub(crate) end: Cycle,
}

/// The busy cycles of one unit, as spans with gaps between them.
///
/// Bookings come in any order of time, but each is usually near the last. So the spans lie in
/// order in an array, with a hole where the one that was booked last belongs.
#[derive(Clone)]
pub(crate) struct Calendar {
    current: Span,
    /// Some span starts at cycle zero, and an extra one at the end of time, so every search ends.
    spans: Box<[Span; MAX_SPANS + 1]>,
    hole: Range<usize>,
}

impl Calendar {
    /// Takes the earliest `length` free cycles from `ready` on, around whatever is booked already.
    /// Returns the span from the first of them to the last.
    #[inline(always)]
    pub(crate) fn book(&mut self, ready: Cycle, length: Cycles) -> Span {
        if ready < self.current.start {
            self.step_back(ready);
        } else if ready > self.current.end {
            self.step_forward(ready);
        }
        let mut end = self.current.end + length;
        let mut granted = Span { start: self.current.end, end };

        // Each span that the booking runs into pushes its end back, and becomes one with it.
        while let next = self.spans[self.hole.end]
            && next.start <= end
        {
            let overlaps = next.start < end;
            end += next.end - next.start;
            if overlaps {
                granted.end = end;
            }
            self.hole.end += 1;
        }
        self.current.end = end;
        granted
    }

    #[inline(always)]
    fn step_back(&mut self, time: Cycle) {
        let (mut span, Range { mut start, mut end }) = (self.current, self.hole.clone());
        if start == end || self.spans[start.saturating_sub(NEAR)].start > time {
            return self.jump(time);
        }
        while span.start > time {
            (start, end) = (start - 1, end - 1);
            self.spans[end] = mem::replace(&mut span, self.spans[start]);
        }
        self.stop(span, start..end, time);
    }

    #[inline(always)]
    fn step_forward(&mut self, time: Cycle) {
        let (mut span, Range { mut start, mut end }) = (self.current, self.hole.clone());
        if start == end || self.spans[MAX_SPANS.min(end + NEAR)].start <= time {
            return self.jump(time);
        }
        while self.spans[end].start <= time {
            self.spans[start] = mem::replace(&mut span, self.spans[end]);
            (start, end) = (start + 1, end + 1);
        }
        self.stop(span, start..end, time);
    }

    /// Does what many steps in either direction would, and makes room if there is none.
    #[cold]
    fn jump(&mut self, time: Cycle) {
        if self.hole.is_empty() {
            self.forget();
        }
        self.spans[self.hole.start] = self.current;
        let hole = self.hole.start + 1..self.hole.end;
        let has_started = |span: &Span| span.start <= time;
        let start = if has_started(&self.current) {
            let count = self.spans[hole.end..].partition_point(has_started);
            self.spans.copy_within(hole.end..hole.end + count, hole.start);
            hole.start + count
        } else {
            let start = self.spans[..hole.start].partition_point(has_started);
            self.spans.copy_within(start..hole.start, start + hole.len());
            start
        };
        self.stop(self.spans[start - 1], start - 1..start + hole.len(), time);
    }

    /// Makes current the last `span` to start by `time`, whose place is `hole`, if it reaches that
    /// time. Otherwise it makes an empty one there.
    #[inline(always)]
    fn stop(&mut self, span: Span, hole: Range<usize>, time: Cycle) {
        (self.current, self.hole) = (span, hole);
        if span.end < time {
            self.spans[self.hole.start] = span;
            self.hole.start += 1;
            self.current = Span { start: time, end: time };
        }
    }

    /// Counts the older half of the gaps as busy, so that no cycle is ever granted twice.
    fn forget(&mut self) {
        let (spans, half) = (&mut self.spans[..MAX_SPANS], MAX_SPANS / 2);
        // Carrying the current span to the end leaves the others in order before it.
        spans[self.hole.end..].iter_mut().for_each(|span| mem::swap(span, &mut self.current));
        spans.copy_within(half.., 0);
        spans[0].start = Cycle(0);
        self.hole = half..MAX_SPANS;
    }
}

impl Default for Calendar {
    fn default() -> Self {
        let mut spans = Box::new([Span::default(); MAX_SPANS + 1]);
        spans[MAX_SPANS].start = Cycle(u64::MAX);
        Self { current: Span::default(), spans, hole: 0..MAX_SPANS }
    }
}

impl fmt::Debug for Calendar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Calendar").field("current", &self.current).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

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
        fn agrees_with_a_flag_for_each_cycle(bookings in vec((0..2000u64, 1..12u64), 1..250)) {
            let (mut calendar, mut taken) = (Calendar::default(), [false; 5000]);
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
    fn recent_gaps_are_remembered_and_forgotten_cycles_are_not_granted_again() {
        let mut calendar = Calendar::default();
        for index in 0..100_000 {
            calendar.book(Cycle(index * 10), Cycles(5));
        }
        assert_eq!(calendar.book(Cycle(990_000), Cycles(1)).start, Cycle(990_005));
        assert!(calendar.book(Cycle(0), Cycles(1)).start > Cycle(900_000));
    }
}
