//! What an observer of the address bus can count.

use hashbrown::HashMap;
use memward_core::{Direction, Extent, Kind, Placement, Transfer};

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
        if transfer.kind == Kind::DATA {
            self.count(transfer.extent);
        } else if transfer.kind == Kind::PERMUTATION
            && transfer.direction == Direction::Write
            && transfer.placement != Placement::Inline
        {
            self.forget(transfer.extent);
        }
    }

    #[inline(never)]
    fn count(&mut self, extent: Extent) {
        let first = extent.at.0 >> self.line_shift;
        for line in first..first + (extent.len as u64 >> self.line_shift).max(1) {
            let seen = self.seen.entry(line / 64).or_default();
            self.leakage.transfers += 1;
            self.leakage.repeats += *seen >> (line % 64) & 1;
            *seen |= 1 << (line % 64);
        }
    }

    #[inline(never)]
    fn forget(&mut self, extent: Extent) {
        let mut line = extent.at.0 >> self.line_shift;
        let end = line + (extent.len as u64 >> self.line_shift);
        while line < end {
            let count = (end - line).min(64 - line % 64);
            if let Some(seen) = self.seen.get_mut(&(line / 64)) {
                *seen &= !(u64::MAX >> (64 - count) << (line % 64));
            }
            line += count;
        }
    }
}

#[cfg(test)]
mod tests {
    use memward_core::Address;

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
