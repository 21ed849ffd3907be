//! Which misses are worth a place in a cache.

use alloc::boxed::Box;
use alloc::vec;

/// One miss in so many is admitted anyway, or two keys could keep each other out of `missed`.
const LUCKY: u64 = 32;

/// Once a cache has filled, admits a key when it misses a second time soon after the first.
///
/// What is used once then displaces nothing and is not copied. That is most of a scan, and of
/// random accesses to much more than the cache holds.
#[derive(Debug, Default)]
pub(super) struct Admission {
    /// The high bits of the last key that missed, for each value of its low bits. Empty admits all.
    missed: Box<[u16]>,
    misses: u64,
    entries: u64,
}

impl Admission {
    pub(super) fn new(entries: usize) -> Self {
        let places = (entries / 4).next_power_of_two();
        Self { missed: vec![0; places].into(), misses: 0, entries: entries as u64 }
    }

    /// Notes a miss. Asked twice in a row, it says yes the second time.
    #[inline(always)]
    pub(super) fn admits(&mut self, key: u64) -> bool {
        let places = self.missed.len();
        let Some(last) = self.missed.get_mut(key as usize & places.wrapping_sub(1)) else {
            return true;
        };
        let high = (key >> places.trailing_zeros()) as u16;
        self.misses += 1;
        let again = core::mem::replace(last, high) == high;
        again | (self.misses <= self.entries) | self.misses.is_multiple_of(LUCKY)
    }

    /// For a cache that is empty again.
    pub(super) fn restart(&mut self) {
        self.misses = 0;
    }

    pub(super) fn heap_size(&self) -> usize {
        size_of_val(&*self.missed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn full() -> Admission {
        let mut admission = Admission::new(64);
        assert!((1000..1064).all(|key| admission.admits(key)));
        admission
    }

    #[test]
    fn a_scan_is_mostly_turned_away_and_a_second_use_is_not() {
        let mut admission = full();
        assert_eq!((5000..5320).filter(|&key| admission.admits(key)).count(), 10);
        assert!(admission.admits(5318));
        admission.restart();
        assert!(admission.admits(9000));
    }

    #[test]
    fn two_keys_that_share_a_place_do_not_keep_each_other_out() {
        let mut admission = full();
        assert!([4096, 8192].into_iter().cycle().take(32).any(|key| admission.admits(key)));
    }
}
