//! The counters in one node.

use core::ops::Range;

use memward_core::{ConfigError, Version};

use crate::shape::Shape;

const MAJOR_LEN: usize = 8;

/// The format of the nodes of one level of a [`CounterTree`](crate::CounterTree).
///
/// A node is a little-endian major counter of 8 bytes, if it has one, and then a minor counter for
/// each child, packed from the lowest bit up. A minor counter of zero means "unwritten".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CounterLevel {
    pub(super) arity: usize,
    bits: u32,
    /// The lowest bit of each counter, in a word that starts with one.
    lowest: u64,
    pub(super) split: bool,
}

impl CounterLevel {
    /// A major counter, and `arity` minor counters of 1 to 24 `bits`. When one overflows, the
    /// node takes a new major counter and all of its children are rewritten.
    pub const fn split(arity: usize, bits: u32) -> Self {
        Self { arity, bits, lowest: every(bits), split: true }
    }

    /// Only `arity` counters of 1 to 56 `bits`. When one overflows, the tree is exhausted.
    pub const fn monolithic(arity: usize, bits: u32) -> Self {
        Self { arity, bits, lowest: every(bits), split: false }
    }

    pub(super) fn check(self) -> Result<(), ConfigError> {
        let most = if self.split { 24 } else { 56 };
        if !(1..=most).contains(&self.bits) {
            let reason = format_args!("{} bits is not from 1 to {most}", self.bits);
            return Err(ConfigError::new("counter", reason));
        }
        Shape::check_arity(self.arity)
    }

    /// The bytes that the counters take.
    #[inline]
    pub(super) fn len(self) -> usize {
        self.start() + (self.arity * self.bits as usize).div_ceil(8)
    }

    #[inline]
    pub(super) fn max(self) -> u64 {
        (1 << self.bits) - 1
    }

    #[inline]
    pub(super) fn version(self, node: &[u8], place: usize) -> Version {
        self.join(word(node, 0), self.minor(node, place))
    }

    /// The version at each of `places`, taking the node's words one at a time.
    #[inline]
    pub(super) fn versions(
        self,
        node: &[u8],
        places: Range<usize>,
    ) -> impl Iterator<Item = Version> {
        let ((mut index, shift), major) = (self.position(places.start), word(node, 0));
        let (mut rest, mut left) = (word(node, index) >> shift, u64::BITS - shift);
        places.map(move |_| {
            let mut minor = rest;
            if left < self.bits {
                index += 1;
                minor |= word(node, index) << left;
                (rest, left) =
                    (word(node, index) >> (self.bits - left), left + u64::BITS - self.bits);
            } else {
                (rest, left) = (rest >> self.bits, left - self.bits);
            }
            self.join(major, minor & self.max())
        })
    }

    #[inline]
    fn join(self, major: u64, minor: u64) -> Version {
        match minor {
            0 => Version::UNWRITTEN,
            minor if self.split => Version::split(major, minor as u32),
            counter => Version::new(counter),
        }
    }

    /// The major counter: zero until a child is first written.
    #[inline]
    pub(super) fn major(self, node: &[u8]) -> Option<u64> {
        self.split.then(|| word(node, 0))
    }

    #[inline]
    pub(super) fn set_major(self, node: &mut [u8], major: u64) {
        node[..MAJOR_LEN].copy_from_slice(&major.to_le_bytes());
    }

    #[inline]
    pub(super) fn minor(self, node: &[u8], place: usize) -> u64 {
        let (index, shift) = self.position(place);
        let low = word(node, index) >> shift;
        let straddles = shift + self.bits > u64::BITS;
        // Either way this is a word of the node, so the choice needs no branch.
        let high = word(node, index + usize::from(straddles)) << 1 << (63 - shift);
        (low | high) & self.max()
    }

    /// Adds one to each minor counter at `places`, a word at a time, unless one would overflow.
    #[inline]
    pub(super) fn increment(self, node: &mut [u8], places: Range<usize>) -> bool {
        let (first, shift) = self.position(places.start);
        let words = &mut node.as_chunks_mut::<8>().0[first..];
        let bits = shift + places.len() as u32 * self.bits;
        // A counter overflows if its highest bit goes from one to zero.
        let mut overflows = 0;
        self.add_ones(words, shift, bits, |_, old, new, highest| overflows |= old & !new & highest);
        if overflows == 0 {
            self.add_ones(words, shift, bits, |word, _, new, _| *word = new.to_le_bytes());
        }
        overflows == 0
    }

    /// Adds one to each counter from bit `start` to bit `end` of `words`, as one long number. Shows
    /// `each` every word, its value before and after, and the highest bits of counters in it.
    #[inline(always)]
    fn add_ones(
        self,
        words: &mut [[u8; 8]],
        start: u32,
        end: u32,
        mut each: impl FnMut(&mut [u8; 8], u64, u64, u64),
    ) {
        let (mut next, mut carry, mut spilled) = (start, false, 0);
        for (word, base) in words.iter_mut().zip((0..end).step_by(64)) {
            let within = u64::MAX >> (base + 64).saturating_sub(end);
            let ones = (self.lowest << (next - base)) & within;
            let highest = u128::from(ones) << (self.bits - 1);
            let old = u64::from_le_bytes(*word);
            let new;
            (new, carry) = old.carrying_add(ones, carry);
            each(word, old, new, highest as u64 | spilled);
            spilled = (highest >> 64) as u64;
            // The last counter to start in this word decides where the first of the next starts.
            next = base + 63 - (ones | 1).leading_zeros() + self.bits;
        }
    }

    /// Changes the minor counter at `place` from `old` to `new`.
    #[inline]
    pub(super) fn replace_minor(self, node: &mut [u8], place: usize, old: u64, new: u64) {
        let (index, shift) = self.position(place);
        let (change, words) = (old ^ new, node.as_chunks_mut().0);
        let flip = |word: &mut [u8; 8], bits: u64| {
            *word = (u64::from_le_bytes(*word) ^ bits).to_le_bytes()
        };
        flip(&mut words[index], change << shift);
        if shift + self.bits > u64::BITS {
            flip(&mut words[index + 1], change >> (u64::BITS - shift));
        }
    }

    /// The word in which the minor counter at `place` starts, and its lowest bit there.
    #[inline]
    fn position(self, place: usize) -> (usize, u32) {
        let bit = self.start() * 8 + place * self.bits as usize;
        (bit / 64, bit as u32 % u64::BITS)
    }

    #[inline]
    fn start(self) -> usize {
        if self.split { MAJOR_LEN } else { 0 }
    }
}

/// A word with every `step`th bit set, from the lowest.
const fn every(step: u32) -> u64 {
    let (mut word, mut bit) = (0, 0);
    while bit < u64::BITS && step > 0 {
        word |= 1 << bit;
        bit += step;
    }
    word
}

#[inline]
fn word(node: &[u8], index: usize) -> u64 {
    u64::from_le_bytes(node.as_chunks().0[index])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_advances_as_its_counters_would_one_by_one() {
        let levels = [1, 2, 7, 12, 24].map(|bits| CounterLevel::split(20, bits));
        for level in levels.into_iter().chain([CounterLevel::monolithic(20, 56)]) {
            let runs = (0..20).flat_map(|start| (start + 1..=20).map(move |end| start..end));
            for (run, full) in runs.flat_map(|run| (0..20).map(move |full| (run.clone(), full))) {
                // One counter is full, and the others about to carry into their highest bit.
                let value = |place| if place == full { level.max() } else { level.max() / 2 };
                let mut node = alloc::vec![0; level.len().next_multiple_of(8)];
                (0..20).for_each(|place| level.replace_minor(&mut node, place, 0, value(place)));
                let fits = !run.contains(&full);
                assert_eq!(level.increment(&mut node, run.clone()), fits);
                let expected = |place| value(place) + u64::from(fits && run.contains(&place));
                assert!((0..20).all(|place| level.minor(&node, place) == expected(place)));
                let one_by_one = run.clone().map(|place| level.version(&node, place));
                assert!(level.versions(&node, run.clone()).eq(one_by_one));
            }
        }
    }

    #[test]
    fn no_counter_disturbs_another() {
        for level in [
            CounterLevel::split(64, 7),
            CounterLevel::split(3, 24),
            CounterLevel::monolithic(9, 55),
        ] {
            let mut node = alloc::vec![0; level.len().next_multiple_of(8)];
            let value =
                |place: usize| (place as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) & level.max();
            (0..level.arity)
                .for_each(|place| level.replace_minor(&mut node, place, 0, level.max()));
            (0..level.arity)
                .for_each(|place| level.replace_minor(&mut node, place, level.max(), value(place)));
            assert!((0..level.arity).all(|place| level.minor(&node, place) == value(place)));
            assert_eq!(level.major(&node).unwrap_or(0), 0);
        }
    }
}
