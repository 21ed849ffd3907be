//! What an observer of the address bus can count.

use hashbrown::HashMap;
use memward_core::{Direction, Kind, Placement, Transfer};

use crate::Leakage;

/// Remembers which line addresses have been on the bus since they were last permuted.
#[derive(Debug)]
pub(super) struct Observer {
    line_shift: u32,
    /// A bit for each line's worth of the backend, 64 to a word.
    seen: HashMap<u64, u64>,
    pub(super) leakage: Leakage,
}

impl Observer {
    pub(super) fn new(line: u64) -> Self {
        Self {
            line_shift: line.trailing_zeros(),
            seen: HashMap::new(),
            leakage: Leakage::default(),
        }
    }

    #[inline]
    pub(super) fn watch(&mut self, transfer: &Transfer) {
        let (start, len) = (transfer.extent.at.0, transfer.extent.len as u64);
        let first = start >> self.line_shift;
        if transfer.kind == Kind::DATA {
            for (word, bits) in words(first, (len >> self.line_shift).max(1)) {
                let seen = self.seen.entry(word).or_default();
                self.leakage.transfers += u64::from(bits.count_ones());
                self.leakage.repeats += u64::from((*seen & bits).count_ones());
                *seen |= bits;
            }
        } else if transfer.direction == Direction::Write
            && transfer.placement != Placement::Inline
            && transfer.kind == Kind::PERMUTATION
        {
            for (word, bits) in words(first, len >> self.line_shift) {
                if let Some(seen) = self.seen.get_mut(&word) {
                    *seen &= !bits;
                }
            }
        }
    }
}

/// The words that hold `count` bits from `first` on, each with those bits set.
#[inline]
fn words(mut first: u64, count: u64) -> impl Iterator<Item = (u64, u64)> {
    let end = first + count;
    std::iter::from_fn(move || {
        let (word, bit) = (first / 64, first % 64);
        let taken = Some((end - first).min(64 - bit)).filter(|&taken| taken > 0)?;
        first += taken;
        Some((word, u64::MAX >> (64 - taken) << bit))
    })
}

#[cfg(test)]
mod tests {
    use memward_core::{Address, Extent};

    use super::*;

    #[test]
    fn a_permutation_forgets_its_own_chunk_and_no_other() {
        let mut observer = Observer::new(32);
        let mut watch = |at, len, kind, direction| {
            observer.watch(&Transfer::new(Extent { at: Address(at), len }, kind, direction));
            observer.leakage.repeats
        };
        assert_eq!(watch(8160, 64, Kind::DATA, Direction::Read), 0);
        assert_eq!(watch(8160, 32, Kind::TAG, Direction::Read), 0);
        assert_eq!(watch(0, 8192, Kind::PERMUTATION, Direction::Write), 0);
        assert_eq!(watch(8160, 32, Kind::DATA, Direction::Read), 0);
        assert_eq!(watch(8192, 32, Kind::DATA, Direction::Write), 1);
        assert_eq!(observer.leakage.transfers, 4);
    }
}
