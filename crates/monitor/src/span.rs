//! Positions in the guest's address space.

use alloc::collections::BTreeMap;
use core::fmt;
use core::ops::Add;

/// The position of a byte in the address space that the monitor guards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GuestAddress(pub u64);

impl Add<u64> for GuestAddress {
    type Output = Self;

    /// Saturates, at an address that no memory reaches.
    fn add(self, bytes: u64) -> Self {
        Self(self.0.saturating_add(bytes))
    }
}

impl fmt::Display for GuestAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// Consecutive bytes of the address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The first byte.
    pub start: GuestAddress,
    /// The number of bytes.
    pub len: u64,
}

impl Span {
    /// No bytes, as for an absent parameter.
    pub const EMPTY: Self = Self::new(GuestAddress(0), 0);

    /// The `len` bytes from `start` on.
    pub const fn new(start: GuestAddress, len: u64) -> Self {
        Self { start, len }
    }

    /// The address after the last byte.
    pub fn end(self) -> GuestAddress {
        self.start + self.len
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end() <= self.end()
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.start.max(other.start) < self.end().min(other.end())
    }

    /// The same bytes, in pieces of at most `size`.
    pub(crate) fn chunks(self, size: usize) -> impl Iterator<Item = (GuestAddress, usize)> {
        let piece = move |done| (self.start + done, (self.len - done).min(size as u64) as usize);
        (0..self.len).step_by(size).map(piece)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {}", self.len, self.start)
    }
}

/// Disjoint spans, each with a value. Empty spans are left out.
pub(crate) struct SpanMap<T>(BTreeMap<GuestAddress, (Span, T)>);

impl<T: Copy> SpanMap<T> {
    pub(crate) const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Adds a span that overlaps none of the others.
    pub(crate) fn insert(&mut self, span: Span, value: T) {
        if span.len > 0 {
            self.0.insert(span.start, (span, value));
        }
    }

    pub(crate) fn remove(&mut self, span: Span) {
        if span.len > 0 {
            self.0.remove(&span.start);
        }
    }

    /// The spans that share a byte with `span`, in order.
    pub(crate) fn overlapping(&self, span: Span) -> impl Iterator<Item = (Span, T)> {
        let before = self.0.range(..span.start).next_back();
        let all = before.into_iter().chain(self.0.range(span.start..span.end()));
        all.map(|(_, entry)| *entry).filter(move |(other, _)| other.overlaps(span))
    }

    /// The span that holds the byte at `at`.
    pub(crate) fn at(&self, at: GuestAddress) -> Option<(Span, T)> {
        self.overlapping(Span::new(at, 1)).next()
    }
}
