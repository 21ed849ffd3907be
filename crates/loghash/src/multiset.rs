//! MSet-Add-Hash.

use core::fmt;

use memward_core::Key;
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

/// The hash of a multiset: the sum modulo 2^256 of its elements' keyed BLAKE3 hashes.
///
/// It does not depend on the order of insertion. Under exclusive or, two equal elements would
/// cancel; here they count twice. The sum is as secret as the key, so it can only be compared.
///
/// ```
/// use memward_core::Key;
/// use memward_loghash::MultisetHash;
///
/// let mut ours = MultisetHash::new(Key::from_bytes(&[7; 32]));
/// let mut theirs = ours.clone();
/// [b"a", b"b"].iter().for_each(|element| ours.insert(*element));
/// [b"b", b"a"].iter().for_each(|element| theirs.insert(*element));
/// assert_eq!(ours, theirs);
/// ```
#[derive(Clone)]
pub struct MultisetHash {
    key: Key,
    /// The low half, then the high.
    sum: Zeroizing<[u128; 2]>,
}

impl MultisetHash {
    /// The hash of the empty multiset.
    pub fn new(key: Key) -> Self {
        Self { key, sum: Zeroizing::default() }
    }

    /// Adds one more of `element`.
    pub fn insert(&mut self, element: &[u8]) {
        let hash = blake3::keyed_hash(self.key.expose(), element);
        let halves = hash.as_bytes().as_chunks().0;
        self.add([halves[0], halves[1]].map(u128::from_le_bytes));
    }

    /// Adds all the elements of `other`, which must have the same key.
    pub fn merge(&mut self, other: &Self) {
        self.add(*other.sum);
    }

    /// Empties the multiset.
    pub(crate) fn clear(&mut self) {
        *self.sum = [0; 2];
    }

    fn add(&mut self, [low, high]: [u128; 2]) {
        let (low, carry) = self.sum[0].overflowing_add(low);
        *self.sum = [low, self.sum[1].wrapping_add(high).wrapping_add(carry.into())];
    }
}

/// Compares the sums in constant time. That means something only under one key.
impl PartialEq for MultisetHash {
    fn eq(&self, other: &Self) -> bool {
        self.sum.ct_eq(&*other.sum).into()
    }
}

impl Eq for MultisetHash {}

impl fmt::Debug for MultisetHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MultisetHash").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn empty(key: u8) -> MultisetHash {
        MultisetHash::new(Key::from_bytes(&[key; 32]))
    }

    /// Exclusive or cancels at 2 copies, and bytewise addition at 256.
    #[test]
    fn no_number_of_copies_cancels() {
        let mut hash = empty(1);
        for _ in 0..512 {
            hash.insert(b"replayed");
            assert_ne!(hash, empty(1));
        }
    }

    #[test]
    fn the_sum_carries_and_wraps_at_256_bits() {
        let mut hash = empty(1);
        hash.add([u128::MAX, 5]);
        hash.add([1, 0]);
        assert_eq!(*hash.sum, [0, 6]);
        assert_ne!(hash, empty(1));
        hash.add([0, u128::MAX - 5]);
        assert_eq!(hash, empty(1));
    }

    #[test]
    fn the_key_matters_and_debug_hides_the_sum() {
        let (mut one, mut two) = (empty(1), empty(2));
        one.insert(b"element");
        two.insert(b"element");
        assert_ne!(one, two);
        assert_eq!(alloc::format!("{one:?}"), "MultisetHash { .. }");
    }
}
