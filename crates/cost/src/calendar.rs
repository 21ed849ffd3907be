//! When a unit is taken.

use alloc::vec::Vec;

use memward_core::{Cycle, Cycles};

/// The most separate spans that a calendar remembers.
const MAX_SPANS: usize = 2048;

/// The cycles from `start` up to `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) start: Cycle,
    pub(crate) end: Cycle,
}

/// The busy cycles of one unit, as spans with gaps between them.
///
/// Bookings come in any order of time, but each is usually near the last. So the spans lie in two
/// stacks on either side of the one that was booked last.
#[derive(Clone, Debug, Default)]
pub(crate) struct Calendar {
    /// The latest on top.
    earlier: Vec<Span>,
    current: Span,
    /// The earliest on top.
    later: Vec<Span>,
}

impl Calendar {
    /// Takes the earliest `length` free cycles from `ready` on, around whatever is booked already.
    /// Returns the span from the first of them to the last.
    #[inline(always)]
    pub(crate) fn book(&mut self, ready: Cycle, length: Cycles) -> Span {
        if !(self.current.start..=self.current.end).contains(&ready) {
            self.seek(ready);
        }
        let start = self.current.end;
        self.current.end += length;

        // Each span that the booking runs into pushes its end back, and becomes one with it.
        let mut end = self.current.end;
        while let Some(next) = self.later.pop_if(|next| next.start <= self.current.end) {
            let overlaps = next.start < self.current.end;
            self.current.end += next.end - next.start;
            if overlaps {
                end = self.current.end;
            }
        }
        Span { start, end }
    }

    /// Makes current the span that reaches `time`, or else an empty one there.
    fn seek(&mut self, time: Cycle) {
        if self.earlier.len() + self.later.len() >= MAX_SPANS {
            self.forget();
        }
        self.earlier.push(self.current);
        if time < self.current.start {
            shift(&mut self.earlier, &mut self.later, |span| span.start > time);
        } else {
            shift(&mut self.later, &mut self.earlier, |span| span.start <= time);
        }
        let reaching = self.earlier.pop_if(|span| span.end >= time);
        self.current = reaching.unwrap_or(Span { start: time, end: time });
    }

    /// Counts the older half of the gaps as busy, so that no cycle is ever granted twice.
    #[cold]
    fn forget(&mut self) {
        self.earlier.push(self.current);
        shift(&mut self.later, &mut self.earlier, |_| true);
        self.earlier.drain(..MAX_SPANS / 2);
        self.earlier[0].start = Cycle(0);
        self.current = self.earlier.pop().unwrap_or_default();
    }
}

/// Moves the spans on top of `from` that are `passed` to the top of `to`.
#[inline]
fn shift(from: &mut Vec<Span>, to: &mut Vec<Span>, passed: impl Fn(&Span) -> bool) {
    let kept = from.iter().rposition(|span| !passed(span)).map_or(0, |index| index + 1);
    to.extend(from[kept..].iter().rev());
    from.truncate(kept);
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
        assert!(calendar.earlier.len() + calendar.later.len() <= MAX_SPANS);
        assert!(calendar.book(Cycle(0), Cycles(1)).start > Cycle(900_000));
    }
}
