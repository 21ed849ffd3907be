//! Several reads as one round trip.

use alloc::vec::Vec;
use core::fmt;

use crate::{Arrival, Cycle, Extent, Region, Time};

/// A list of things to read from a backend, and the trusted buffer that they arrive in.
///
/// [`add`](Self::add) each, call [`Bus::gather`](crate::Bus::gather), then verify and use the
/// [`bytes`](Self::bytes) here, which the backend cannot change any more.
#[derive(Default)]
pub struct Gather {
    extents: Vec<Extent>,
    sources: Vec<(Region, Arrival<Cycle>)>,
    buffer: Vec<u8>,
    len: usize,
}

/// Stands for one addition to a [`Gather`], until that is cleared.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    start: usize,
    end: usize,
    first_extent: usize,
    last_extent: usize,
}

impl Gather {
    /// A list that does not allocate until it has more than `extents` extents or `bytes` bytes.
    pub fn with_capacity(extents: usize, bytes: usize) -> Self {
        Self {
            extents: Vec::with_capacity(extents),
            sources: Vec::with_capacity(extents),
            buffer: alloc::vec![0; bytes],
            len: 0,
        }
    }

    /// Starts a new list.
    #[inline]
    pub fn clear(&mut self) {
        self.extents.clear();
        self.sources.clear();
        self.len = 0;
    }

    /// Lists `count` items of `region`, at least one, from `first` on.
    #[inline]
    pub fn add(&mut self, region: &Region, first: u64, count: usize) -> Piece {
        let (start, first_extent) = (self.len, self.extents.len());
        let len = count * region.item_len();
        for extent in region.extents(first, len) {
            self.extents.push(extent);
            self.sources.push((*region, Arrival::default()));
        }
        self.len += len;
        Piece { start, end: self.len, first_extent, last_extent: self.extents.len() - 1 }
    }

    /// What was read for `piece`.
    #[inline]
    pub fn bytes(&self, piece: Piece) -> &[u8] {
        &self.buffer[piece.start..piece.end]
    }

    /// What was read for `piece`, to change in place.
    #[inline]
    pub fn bytes_mut(&mut self, piece: Piece) -> &mut [u8] {
        &mut self.buffer[piece.start..piece.end]
    }

    /// When `piece` arrived.
    #[inline]
    pub fn arrival<T: Time>(&self, piece: Piece) -> Arrival<T> {
        if !T::METERED {
            return Arrival::default();
        }
        let (first, last) = (self.sources[piece.first_extent].1, self.sources[piece.last_extent].1);
        Arrival { first: T::at(first.first), last: T::at(last.last) }
    }

    /// The bytes of trusted heap that it holds.
    pub fn heap_size(&self) -> usize {
        let extent = size_of::<Extent>() + size_of::<(Region, Arrival<Cycle>)>();
        self.extents.capacity() * extent + self.buffer.capacity()
    }

    #[inline]
    pub(crate) fn request(&mut self) -> (&[Extent], &mut [u8]) {
        if self.buffer.len() < self.len {
            self.buffer.resize(self.len, 0);
        }
        (&self.extents, &mut self.buffer[..self.len])
    }

    #[inline]
    pub(crate) fn account<T: Time>(&mut self, mut time: impl FnMut(&Region, Extent) -> Arrival<T>) {
        for (&extent, (region, arrival)) in self.extents.iter().zip(&mut self.sources) {
            let Arrival { first, last } = time(region, extent);
            if T::METERED {
                *arrival = Arrival { first: first.cycle(), last: last.cycle() };
            }
        }
    }
}

impl Piece {
    /// This piece and all up to `later`, as one.
    #[inline]
    #[must_use]
    pub fn through(self, later: Self) -> Self {
        Self { end: later.end, last_extent: later.last_extent, ..self }
    }
}

impl fmt::Debug for Gather {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gather").field("extents", &self.extents).finish_non_exhaustive()
    }
}
