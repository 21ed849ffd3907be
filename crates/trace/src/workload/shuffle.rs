//! A random order of `0..length` that needs no table, so that a footprint can be terabytes.

use rand_core::Rng;

pub(super) struct Shuffle {
    length: u64,
    bits: u32,
    keys: [u64; 4],
}

impl Shuffle {
    pub(super) fn new(length: u64, random: &mut impl Rng) -> Self {
        let bits = length.next_power_of_two().ilog2();
        Self { length, bits, keys: std::array::from_fn(|_| random.next_u64()) }
    }

    /// The element at `index`, which is below the length.
    pub(super) fn get(&self, index: u64) -> u64 {
        // Walking a cycle of the larger permutation comes back into range, in two steps on average.
        let mut value = self.permute(index);
        while value >= self.length {
            value = self.permute(value);
        }
        value
    }

    /// Permutes the numbers of `bits` bits: adding, an odd factor and the fold are each invertible.
    fn permute(&self, value: u64) -> u64 {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        self.keys.iter().fold(value, |value, &key| {
            let mixed = value.wrapping_add(key).wrapping_mul(ODD) & ((1 << self.bits) - 1);
            mixed ^ (mixed >> self.bits.div_ceil(2))
        })
    }
}
