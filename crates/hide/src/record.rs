//! What is known of a chunk between two permutations.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use memward_core::{BLOCK_LEN, Fault, Random, Version};
use rand_core::Rng;
use zeroize::Zeroizing;

/// The serial number of the permutation. It is the record's IV, and is stored in the clear.
const SERIAL: Range<usize> = 0..8;
/// The random part of R, for tags.
const TAG_RANDOM: Range<usize> = 8..11;
/// The random part of R′, for pads.
const PAD_RANDOM: Range<usize> = 11..14;
/// Where the slot of each group is listed.
const TABLE: usize = 14;

/// Where the encrypted part of a record starts.
pub(crate) const BODY: usize = SERIAL.end;

/// Numbers the permutations of all chunks, from one. It has 56 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Serial(u64);

impl Serial {
    const MAX: u64 = (1 << 56) - 1;

    /// Spends the next number.
    pub(crate) fn next(&mut self) -> Result<Self, Fault> {
        if self.0 == Self::MAX {
            return Err(Fault::Exhausted);
        }
        self.0 += 1;
        Ok(*self)
    }

    /// The serial of a stored or a decrypted record, whose bytes may be anything.
    pub(crate) fn of(record: &[u8]) -> Self {
        Self(number(&record[SERIAL]) & Self::MAX)
    }

    pub(crate) fn version(self) -> Version {
        Version::new(self.0)
    }
}

/// A decrypted record: R, R′ and the permutation table. Any bytes make a usable one.
pub(crate) struct Record {
    pub(crate) bytes: Zeroizing<Vec<u8>>,
    slots: usize,
}

impl Record {
    pub(crate) fn len_for(slots: usize) -> usize {
        BODY + (TABLE - BODY + slots * entry_len(slots)).next_multiple_of(BLOCK_LEN)
    }

    /// The record of an unwritten chunk of `slots` slots, a power of two.
    pub(crate) fn new(slots: usize) -> Self {
        Self { bytes: Zeroizing::new(vec![0; Self::len_for(slots)]), slots }
    }

    pub(crate) fn is_written(&self) -> bool {
        Serial::of(&self.bytes).version().is_written()
    }

    /// The paper's R.
    pub(crate) fn tag_version(&self) -> Version {
        self.version(TAG_RANDOM)
    }

    /// The paper's R′.
    pub(crate) fn pad_version(&self) -> Version {
        self.version(PAD_RANDOM)
    }

    /// The slot of the chunk's `group`th group. Even a forged table stays inside the chunk.
    #[inline]
    pub(crate) fn slot(&self, group: usize) -> usize {
        let table = &self.bytes[TABLE..];
        let entry = match entry_len(self.slots) {
            1 => table[group].into(),
            _ => u16::from_be_bytes(table.as_chunks().0[group]),
        };
        usize::from(entry) & (self.slots - 1)
    }

    /// Becomes the record of a new permutation, which owes nothing to the one before.
    pub(crate) fn renew(&mut self, serial: Serial, random: &mut Random) {
        self.bytes.fill(0);
        self.bytes[SERIAL].copy_from_slice(&serial.0.to_be_bytes());
        random.fill_bytes(&mut self.bytes[TAG_RANDOM.start..PAD_RANDOM.end]);
        let table = &mut self.bytes[TABLE..];
        match entry_len(self.slots) {
            1 => shuffle(&mut table[..self.slots], |slot| slot as u8, random),
            _ => {
                let table = &mut table.as_chunks_mut().0[..self.slots];
                shuffle(table, |slot| (slot as u16).to_be_bytes(), random);
            }
        }
    }

    /// A nonce that binds the page has 80 bits left, too few to trust to chance alone. The serial
    /// keeps them from ever repeating.
    fn version(&self, random: Range<usize>) -> Version {
        Version::split(Serial::of(&self.bytes).0, number(&self.bytes[random]) as u32)
    }
}

#[inline]
fn entry_len(slots: usize) -> usize {
    if slots <= 256 { 1 } else { 2 }
}

fn number(big_endian: &[u8]) -> u64 {
    big_endian.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Fills `table` with the entries of its indices in uniformly random order (Fisher and Yates).
fn shuffle<E: Copy>(table: &mut [E], entry: impl Fn(usize) -> E, random: &mut Random) {
    for last in 0..table.len() {
        let other = below(last as u32 + 1, || random.next_u32()) as usize;
        table[last] = table[other];
        table[other] = entry(last);
    }
}

/// A uniform number below `bound`. Draws that would favour some numbers are thrown away.
#[inline]
fn below(bound: u32, mut draw: impl FnMut() -> u32) -> u32 {
    loop {
        let product = u64::from(draw()) * u64::from(bound);
        // The first test spares nearly every draw the division.
        if product as u32 >= bound || product as u32 >= bound.wrapping_neg() % bound {
            return (product >> 32) as u32;
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeMap;

    use rand_core::SeedableRng;

    use super::*;

    fn table(record: &Record) -> Vec<usize> {
        (0..record.slots).map(|group| record.slot(group)).collect()
    }

    #[test]
    fn every_order_is_about_as_likely() {
        let (mut record, mut random) = (Record::new(4), Random::seed_from_u64(1));
        let mut counts = BTreeMap::<_, i32>::new();
        for _ in 0..24_000 {
            record.renew(Serial(1), &mut random);
            *counts.entry(table(&record)).or_default() += 1;
        }
        assert_eq!(counts.len(), 24);
        // With 23 degrees of freedom, a fair shuffle passes 50 once in a thousand seeds.
        let chi_squared: i32 = counts.values().map(|count| (count - 1000).pow(2)).sum();
        assert!(chi_squared / 1000 < 50, "{counts:?}");
    }

    #[test]
    fn a_draw_that_would_bias_the_shuffle_is_thrown_away() {
        // 2^32 is one more than a multiple of three, so exactly one draw must go.
        let first_of = |draws: [u32; 2]| {
            let mut draws = draws.into_iter();
            below(3, || draws.next().unwrap())
        };
        assert_eq!(first_of([0, u32::MAX]), 2);
        assert_eq!(first_of([0xaaaa_aaab, 1]), 2);
        assert_eq!(first_of([1, u32::MAX]), 0);
    }

    #[test]
    fn tables_of_either_width_are_permutations_and_forged_ones_stay_in_range() {
        for slots in [2, 128, 256, 512, 65_536] {
            let mut record = Record::new(slots);
            record.renew(Serial(1), &mut Random::seed_from_u64(2));
            let mut sorted = table(&record);
            sorted.sort_unstable();
            assert!(sorted.into_iter().eq(0..slots));

            record.bytes.fill(0xff);
            assert!(table(&record).iter().all(|&slot| slot < slots));
            assert!(record.pad_version().is_written());
        }
    }

    #[test]
    fn versions_differ_even_if_the_generator_repeats_itself() {
        let (mut record, mut serial) = (Record::new(2), Serial::default());
        let [first, second] = [(); 2].map(|()| {
            record.renew(serial.next().unwrap(), &mut Random::seed_from_u64(3));
            (record.tag_version(), record.pad_version())
        });
        assert!(first.0 != second.0 && first.1 != second.1 && first.0 != first.1);
    }

    #[test]
    fn the_serial_never_wraps() {
        let mut serial = Serial(Serial::MAX - 1);
        assert_eq!(serial.next(), Ok(Serial((1 << 56) - 1)));
        assert_eq!(serial.next(), Err(Fault::Exhausted));
    }
}
