//! The counters in one node.

use core::ops::Range;

use memward_core::{ConfigError, Version};

use crate::shape::Shape;

const MAJOR_LEN: usize = 8;

/// The default scheme's nodes. With this as a constant, loops over a whole node unroll.
const USUAL: CounterLevel = CounterLevel::split(64, 7);

/// The format of the nodes of one level of a [`CounterTree`](crate::CounterTree).
///
/// A node is a little-endian major counter of 8 bytes, if it has one, and then a minor counter for
/// each child, packed from the lowest bit up. A minor counter of zero means "unwritten".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CounterLevel {
    pub(super) arity: usize,
    bits: u32,
    /// The largest minor counter.
    max: u64,
    /// The lowest bit of each counter, in a word that starts with one.
    lowest: u64,
    pub(super) split: bool,
    /// Whether it is [`USUAL`].
    usual: bool,
}

impl CounterLevel {
    /// A major counter, and `arity` minor counters of 1 to 24 `bits`. When one overflows, the
    /// node takes a new major counter and all of its children are rewritten.
    pub const fn split(arity: usize, bits: u32) -> Self {
        Self::new(arity, bits, true)
    }

    /// Only `arity` counters of 1 to 56 `bits`. When one overflows, the tree is exhausted.
    pub const fn monolithic(arity: usize, bits: u32) -> Self {
        Self::new(arity, bits, false)
    }

    const fn new(arity: usize, bits: u32, split: bool) -> Self {
        let usual = split && arity == 64 && bits == 7;
        Self { arity, bits, max: !u64::MAX.unbounded_shl(bits), lowest: every(bits), split, usual }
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
        self.max
    }

    #[inline(always)]
    pub(super) fn version(&self, node: &[u8], place: usize) -> Version {
        self.join(word(node, 0), self.minor(node, place))
    }

    /// Fills `into` with what `make` makes of each index and of the versions from `first` on.
    #[inline(always)]
    pub(super) fn map_versions<N>(
        self,
        node: &[u8],
        first: usize,
        into: &mut [N],
        make: impl Fn(usize, Version) -> N,
    ) {
        // Eight of the usual counters fill seven bytes, and constant shifts take them apart.
        let mut done = 0;
        if self.usual && first.is_multiple_of(8) {
            let (major, groups) = (word(node, 0), node[MAJOR_LEN + first / 8 * 7 - 1..].windows(8));
            for (into, group) in into.as_chunks_mut::<8>().0.iter_mut().zip(groups.step_by(7)) {
                let minors = word(group, 0) >> 8;
                for (i, item) in into.iter_mut().enumerate() {
                    *item = make(done + i, USUAL.join(major, (minors >> (7 * i)) & USUAL.max));
                }
                done += 8;
            }
        }
        for (i, item) in into.iter_mut().enumerate().skip(done) {
            *item = make(i, self.version(node, first + i));
        }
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

    #[inline(always)]
    pub(super) fn minor(self, node: &[u8], place: usize) -> u64 {
        let (index, shift) = self.position(place);
        let low = word(node, index) >> shift;
        let high = word(node, self.last_word(index, shift)) << 1 << (63 - shift);
        (low | high) & self.max
    }

    /// Adds one to each minor counter at `places`, unless one would overflow.
    #[inline(always)]
    pub(super) fn increment(&self, node: &mut [u8], places: Range<usize>) -> bool {
        match (places.len(), self.usual) {
            (1, _) => self.increment_one(node, places.start),
            (64, true) => USUAL.increment_run(&mut node[..64], 0..64),
            _ => self.increment_run(node, places),
        }
    }

    #[inline(always)]
    fn increment_one(self, node: &mut [u8], place: usize) -> bool {
        let old = self.minor(node, place);
        if old < self.max {
            self.replace_minor(node, place, old, old + 1);
        }
        old < self.max
    }

    /// Does so a word at a time.
    #[inline(always)]
    fn increment_run(&self, node: &mut [u8], places: Range<usize>) -> bool {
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
    #[inline(always)]
    pub(super) fn replace_minor(self, node: &mut [u8], place: usize, old: u64, new: u64) {
        let (index, shift) = self.position(place);
        let (change, words) = (old ^ new, node.as_chunks_mut().0);
        let flip = |word: &mut [u8; 8], bits: u64| {
            *word = (u64::from_le_bytes(*word) ^ bits).to_le_bytes()
        };
        flip(&mut words[index], change << shift);
        flip(&mut words[self.last_word(index, shift)], change >> 1 >> (63 - shift));
    }

    /// The word in which the minor counter at `place` starts, and its lowest bit there.
    #[inline]
    fn position(self, place: usize) -> (usize, u32) {
        let bit = self.start() * 8 + place * self.bits as usize;
        (bit / 64, bit as u32 % u64::BITS)
    }

    /// The word in which that counter ends. Using it even if it is the same saves a branch.
    #[inline]
    fn last_word(self, index: usize, shift: u32) -> usize {
        index + usize::from(shift + self.bits > u64::BITS)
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
                let mut all = alloc::vec![(0, Version::UNWRITTEN); run.len()];
                level.map_versions(&node, run.start, &mut all, |i, version| (i, version));
                assert!(one_by_one.enumerate().eq(all));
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
