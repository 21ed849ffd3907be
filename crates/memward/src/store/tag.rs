//! The tag of the header, of the anchor and of each page of the map.

use memward_core::Key;
use subtle::ConstantTimeEq;

pub(super) const TAG_LEN: usize = 16;

/// The first half of a keyed BLAKE3 hash. Tags are compared in constant time.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tag(pub(super) [u8; TAG_LEN]);

impl Tag {
    pub(super) fn of(key: &Key, bytes: &[u8]) -> Self {
        Self(key.derive(bytes).expose().as_chunks().0[0])
    }

    /// A tag that anyone can compute, which tells only of accidents.
    pub(super) fn checksum(bytes: &[u8]) -> Self {
        Self::of(&Key::from_bytes(&[0; 32]), bytes)
    }
}

impl PartialEq for Tag {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}
