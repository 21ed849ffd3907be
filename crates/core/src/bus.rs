//! A mechanism's only way to the backend and the meter.

use core::fmt;

use crate::{
    Arrival, Backend, Blocks, Cycles, Direction, Extent, Fault, Gather, Meter, Placement, Region,
    Tally, Time, Transfer,
};

/// Moves bytes to and from the backend, counts them, and tells the meter of all work done.
///
/// Each method takes the time at which its inputs are ready and returns the time at which it ends.
pub struct Bus<'a, T: Time> {
    backend: &'a mut dyn Backend<Error = Fault>,
    meter: &'a mut dyn Meter<Time = T>,
    tally: &'a mut Tally,
    counting: bool,
    background: bool,
    blocking: bool,
}

impl<'a, T: Time> Bus<'a, T> {
    #[inline]
    pub(crate) fn new(
        backend: &'a mut dyn Backend<Error = Fault>,
        meter: &'a mut dyn Meter<Time = T>,
        tally: &'a mut Tally,
    ) -> Self {
        Self { backend, meter, tally, counting: true, background: false, blocking: false }
    }

    /// Fills `into` with the items of `region` from `first` on.
    ///
    /// # Errors
    /// [`Fault::Backend`] if the backend fails.
    #[inline]
    pub fn read(
        &mut self,
        region: &Region,
        first: u64,
        into: &mut [u8],
        at: T,
    ) -> Result<Arrival<T>, Fault> {
        let (mut done, mut arrival) = (0, None);
        for extent in region.extents(first, into.len()) {
            self.backend.read(extent.at, &mut into[done..][..extent.len])?;
            done += extent.len;
            let this = self.transfer(region, extent, Direction::Read, at);
            arrival = Some(Arrival { last: this.last, ..arrival.unwrap_or(this) });
        }
        Ok(arrival.unwrap_or(Arrival::at(at)))
    }

    /// Reads all that `gather` lists in one round trip.
    ///
    /// # Errors
    /// [`Fault::Backend`] if the backend fails.
    #[inline]
    pub fn gather(&mut self, gather: &mut Gather, at: T) -> Result<(), Fault> {
        let (extents, into) = gather.request();
        self.backend.read_extents(extents, into)?;
        gather.account(|region, extent| self.transfer(region, extent, Direction::Read, at));
        Ok(())
    }

    /// Stores `bytes` as the items of `region` from `first` on.
    ///
    /// # Errors
    /// [`Fault::Backend`] if the backend fails. Some of the bytes may have been stored.
    #[inline]
    pub fn write(&mut self, region: &Region, first: u64, bytes: &[u8], at: T) -> Result<T, Fault> {
        let (mut done, mut end) = (0, at);
        for extent in region.extents(first, bytes.len()) {
            self.backend.write(extent.at, &bytes[done..][..extent.len])?;
            done += extent.len;
            end = end.max(self.transfer(region, extent, Direction::Write, at).last);
        }
        Ok(end)
    }

    /// Hints to the backend that the item of `region` at `index` will be wanted soon.
    #[inline]
    pub fn prefetch(&self, region: &Region, index: u64) {
        self.backend.prefetch(region.item(index));
    }

    /// Makes all earlier writes durable.
    ///
    /// # Errors
    /// [`Fault::Backend`] if the backend fails.
    pub fn flush(&mut self) -> Result<(), Fault> {
        self.backend.flush()
    }

    /// Reports block-cipher work whose input is all there at `at`.
    #[inline]
    pub fn aes(&mut self, blocks: Blocks, at: T) -> T {
        self.aes_on_arrival(blocks, Arrival::at(at))
    }

    /// Reports block-cipher work that starts on each block as it comes in.
    #[inline]
    pub fn aes_on_arrival(&mut self, blocks: Blocks, input: Arrival<T>) -> T {
        if self.metered() { self.meter.aes(blocks, input) } else { input.last }
    }

    /// Reports the hashing of one message of `bytes` bytes.
    #[inline]
    pub fn hash(&mut self, bytes: usize, at: T) -> T {
        if self.metered() { self.meter.hash(bytes, at) } else { at }
    }

    /// Reports that a line is combined with its pad.
    #[inline]
    pub fn xor(&mut self, at: T) -> T {
        if self.metered() { self.meter.xor(at) } else { at }
    }

    /// Reports work of a fixed length.
    #[inline]
    pub fn work(&mut self, cycles: Cycles, at: T) -> T {
        if self.metered() { self.meter.work(cycles, at) } else { at }
    }

    /// Counts one search for metadata on the trusted side.
    #[inline]
    pub fn note_lookup(&mut self, hit: bool) {
        if self.counting {
            self.tally.metadata.note(hit);
        }
    }

    /// Adds `count` to the event `name`, such as `"overflows"`.
    pub fn count(&mut self, name: &'static str, count: u64) {
        if self.counting {
            self.tally.add(name, count);
        }
    }

    /// Does `work` now, and has it timed as background work that nothing waits for.
    #[inline]
    pub fn background<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        self.with_priority(true, work)
    }

    /// Does `work` as work that the core waits for, even in the middle of background work.
    #[inline]
    pub fn foreground<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let outer = core::mem::replace(&mut self.blocking, true);
        if T::METERED {
            self.meter.set_blocking(true);
        }
        let result = self.with_priority(false, work);
        self.blocking = outer;
        if T::METERED {
            self.meter.set_blocking(outer);
        }
        result
    }

    /// Whether the work at hand is timed as background work.
    #[inline]
    pub fn is_background(&self) -> bool {
        self.background
    }

    /// Does `work` without metering or counting it. This is for setting up a page on first touch,
    /// which a traced program did before its trace began.
    pub fn unmetered<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let counting = core::mem::replace(&mut self.counting, false);
        let result = work(self);
        self.counting = counting;
        result
    }

    #[inline]
    fn with_priority<R>(&mut self, background: bool, work: impl FnOnce(&mut Self) -> R) -> R {
        let change = T::METERED && self.background != background;
        if change {
            self.set_background(background);
        }
        let result = work(self);
        if change {
            self.set_background(!background);
        }
        result
    }

    fn set_background(&mut self, background: bool) {
        self.background = background;
        self.meter.set_background(background);
    }

    #[inline]
    fn metered(&self) -> bool {
        T::METERED && self.counting
    }

    #[inline]
    fn transfer(&mut self, region: &Region, extent: Extent, way: Direction, at: T) -> Arrival<T> {
        let placement = region.placement();
        if !self.counting || placement == Placement::Sideband {
            return Arrival::at(at);
        }
        let traffic = &mut self.tally.traffic[usize::from(region.column)];
        match way {
            Direction::Read => traffic.read += extent.len as u64,
            Direction::Write => traffic.written += extent.len as u64,
        }
        if !T::METERED {
            return Arrival::at(at);
        }
        self.meter
            .transfer(&Transfer { extent, kind: region.kind(), direction: way, placement }, at)
    }
}

impl<T: Time> fmt::Debug for Bus<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bus").field("background", &self.background).finish_non_exhaustive()
    }
}
