//! An observer who looks for a pad that is used twice.

use std::collections::HashSet;

use memward::backend::{Direction, Record};

use super::UNIT;

/// The zeros at the start of each unit, whose ciphertext is their pad.
pub(super) const BARE: usize = 16;

/// The bytes before the two sides of the backend.
const HEADERS: u64 = 8192;

pub(super) struct Pads {
    side_len: u64,
    /// Each side starts with this many bytes of lines.
    data_len: u64,
    used: HashSet<[u8; BARE]>,
    /// Writing one of these again is a copy, which gives nothing away.
    seen: HashSet<[u8; UNIT as usize]>,
}

impl Pads {
    pub(super) fn new(backend_len: u64, data_len: u64) -> Self {
        let side_len = (backend_len - HEADERS) / 2;
        Self { side_len, data_len, used: HashSet::new(), seen: HashSet::new() }
    }

    pub(super) fn watch(&mut self, records: Vec<Record>) {
        for record in records {
            let Some(start) = record.at.0.checked_sub(HEADERS) else { continue };
            let units = self.data_len.saturating_sub(start % self.side_len) / UNIT;
            for unit in record.bytes.as_chunks().0.iter().take(units as usize) {
                let is_new = *unit != [0; UNIT as usize] && self.seen.insert(*unit);
                if is_new && record.direction == Direction::Write {
                    let is_fresh = self.used.insert(unit.as_chunks().0[0]);
                    assert!(is_fresh, "a pad was used twice, in the write at {}", record.at);
                }
            }
        }
    }

    pub(super) fn count(&self) -> usize {
        self.used.len()
    }
}
