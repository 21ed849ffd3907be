//! What an honest backend would hold, now and in the past.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;

use memward_core::{Address, Extent};

/// A point between two of the writes that an [`Adversary`](super::Adversary) has seen. The default
/// is before the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Moment(usize);

#[derive(Default)]
pub(super) struct History {
    /// Each of the victim's writes, with the honest bytes that it replaced.
    writes: Vec<(Address, Vec<u8>)>,
    /// The honest value of each byte that is stored wrongly.
    altered: BTreeMap<u64, u8>,
}

impl History {
    pub(super) fn now(&self) -> Moment {
        Moment(self.writes.len())
    }

    pub(super) fn writes_since(&self, moment: Moment) -> impl Iterator<Item = Extent> {
        self.since(moment).iter().map(|(at, old)| Extent { at: *at, len: old.len() })
    }

    /// The writes that lead back to `moment`.
    pub(super) fn undoing(&self, moment: Moment) -> Vec<(Address, Vec<u8>)> {
        self.since(moment).iter().rev().cloned().collect()
    }

    pub(super) fn is_altered(&self, extent: Extent) -> bool {
        self.altered.range(span(extent.at, extent.len)).next().is_some()
    }

    /// Turns the `bytes` stored at `at` into those that the victim had put there by `moment`.
    pub(super) fn rewind(&self, at: Address, bytes: &mut [u8], moment: Moment) {
        let wanted = span(at, bytes.len());
        for (address, &honest) in self.altered.range(wanted.clone()) {
            bytes[(address - at.0) as usize] = honest;
        }
        for (start, old) in self.since(moment).iter().rev() {
            let written = span(*start, old.len());
            for address in written.start.max(wanted.start)..written.end.min(wanted.end) {
                bytes[(address - at.0) as usize] = old[(address - start.0) as usize];
            }
        }
    }

    /// Notes a write of the victim's over the bytes `stored` at `at`.
    pub(super) fn note_write(&mut self, at: Address, stored: &[u8]) {
        let mut old = stored.to_vec();
        self.rewind(at, &mut old, self.now());
        self.writes.push((at, old));
    }

    /// Notes that `stored` now lies at `at`, where `honest` should.
    pub(super) fn note_stored(&mut self, at: Address, honest: &[u8], stored: &[u8]) {
        self.altered.extract_if(span(at, stored.len()), |_, _| true).for_each(drop);
        if honest != stored {
            let wrong = (0..stored.len()).filter(|&index| honest[index] != stored[index]);
            self.altered.extend(wrong.map(|index| (at.0 + index as u64, honest[index])));
        }
    }

    fn since(&self, moment: Moment) -> &[(Address, Vec<u8>)] {
        self.writes.get(moment.0..).unwrap_or_default()
    }
}

fn span(at: Address, len: usize) -> Range<u64> {
    at.0..at.0 + len as u64
}
