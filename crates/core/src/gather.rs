//! Several reads as one round trip.

use alloc::vec::Vec;
use core::fmt;

use crate::layout::Route;
use crate::{AlignedBytes, Arrival, Cycle, Extent, Line, Region, Time};

/// A list of things to read from a backend, and the trusted buffer that they arrive in.
///
/// [`add`](Self::add) each, call [`Bus::gather`](crate::Bus::gather), then verify and use the
/// [`bytes`](Self::bytes) here, which the backend cannot change any more.
#[derive(Default)]
pub struct Gather {
    extents: Vec<Extent>,
    routes: Vec<Route>,
    /// Empty unless a meter is in use.
    arrivals: Vec<Arrival<Cycle>>,
    buffer: AlignedBytes,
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
            routes: Vec::with_capacity(extents),
            arrivals: Vec::new(),
            buffer: AlignedBytes::new(bytes),
            len: 0,
        }
    }

    /// Starts a new list.
    #[inline]
    pub fn clear(&mut self) {
        self.extents.clear();
        self.routes.clear();
        self.len = 0;
    }

    /// Lists `count` items of `region`, at least one, from `first` on.
    #[inline(always)]
    pub fn add(&mut self, region: &Region, first: u64, count: usize) -> Piece {
        let (start, first_extent) = (self.len, self.extents.len());
        let len = count * region.item_len();
        if let Some(extent) = region.extent(first, len) {
            self.extents.push(extent);
            self.routes.push(region.route);
        } else {
            self.add_apart(region, first, count);
        }
        self.len += len;
        Piece { start, end: self.len, first_extent, last_extent: self.extents.len() - 1 }
    }

    /// Lists the item of `region` for each of `lines`, as one piece unless there is none.
    #[inline]
    pub fn add_each(&mut self, region: &Region, lines: &[Line]) -> Option<Piece> {
        let (start, first_extent) = (self.len, self.extents.len());
        let last_extent = first_extent + lines.len().checked_sub(1)?;
        self.extents.extend(lines.iter().map(|line| region.item(line.0)));
        self.routes.resize(self.extents.len(), region.route);
        self.len += lines.len() * region.item_len();
        Some(Piece { start, end: self.len, first_extent, last_extent })
    }

    /// All that is listed.
    #[inline]
    pub fn extents(&self) -> &[Extent] {
        &self.extents
    }

    /// All that was read, end to end.
    #[inline]
    pub fn all(&self) -> &[u8] {
        &self.buffer[..self.len]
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
        let (first, last) = (self.arrivals[piece.first_extent], self.arrivals[piece.last_extent]);
        Arrival { first: T::at(first.first), last: T::at(last.last) }
    }

    /// The bytes of trusted heap that it holds.
    pub fn heap_size(&self) -> usize {
        let extent = size_of::<Extent>() + size_of::<Route>();
        self.extents.capacity() * extent + self.buffer.heap_size()
    }

    #[inline(never)]
    fn add_apart(&mut self, region: &Region, first: u64, count: usize) {
        self.extents.extend((first..).take(count).map(|index| region.item(index)));
        self.routes.resize(self.extents.len(), region.route);
    }

    #[inline]
    pub(crate) fn request(&mut self) -> (&[Extent], &mut [u8]) {
        if self.buffer.len() < self.len {
            self.buffer = AlignedBytes::new(self.len);
        }
        (&self.extents, &mut self.buffer[..self.len])
    }

    #[inline]
    pub(crate) fn account<T: Time>(&mut self, mut time: impl FnMut(Route, Extent) -> Arrival<T>) {
        self.arrivals.clear();
        for (&extent, &route) in self.extents.iter().zip(&self.routes) {
            let Arrival { first, last } = time(route, extent);
            if T::METERED {
                self.arrivals.push(Arrival { first: first.cycle(), last: last.cycle() });
            }
        }
    }
}

impl fmt::Debug for Gather {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gather").field("extents", &self.extents).finish_non_exhaustive()
    }
}
