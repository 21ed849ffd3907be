//! Reads and writes of one line, through the cache.

use memward_core::{Bus, Fault, Line, LineState, Ready, Run, Slot, Time, copy};

use super::Engine;
use crate::scheme::Fetched;

/// After so many reads in a row have missed, a line is cached only if it is likely to be reused.
const THRASHING: u64 = 8;

impl<T: Time> Engine<T> {
    #[inline]
    pub(super) fn read(
        &mut self,
        bus: &mut Bus<T>,
        offset: u64,
        into: &mut [u8],
        at: T,
    ) -> Result<Ready<T>, Fault> {
        match self.is_within_line(offset, into.len()) {
            true => self.read_line(bus, offset, into, at),
            false => self.read_lines(bus, offset, into, at),
        }
    }

    #[inline]
    pub(super) fn write(
        &mut self,
        bus: &mut Bus<T>,
        offset: u64,
        bytes: &[u8],
        at: T,
    ) -> Result<Ready<T>, Fault> {
        match self.is_within_line(offset, bytes.len()) {
            true => self.write_line(bus, offset, bytes, at),
            false => self.write_lines(bus, offset, bytes, at),
        }
    }

    /// Reads bytes of one line, through the cache unless that is thrashing.
    #[inline(always)]
    pub(super) fn read_line(
        &mut self,
        bus: &mut Bus<T>,
        offset: u64,
        into: &mut [u8],
        at: T,
    ) -> Result<Ready<T>, Fault> {
        let (line, start) = self.line.locate(offset);
        // Whoever reads only part of a line will most likely want the rest.
        let may_skip = self.misses_in_a_row >= THRASHING && into.len() == self.line.bytes();
        let batched = if may_skip && bus.is_local() { self.scheme.batched() } else { None };
        // A miss is all but certain, and a hint is worth more the earlier it comes.
        if let Some(scheme) = &batched {
            scheme.prefetch(bus, Run::single(line));
        }
        let found = self.cache.lookup(line.0);
        self.hits.note(found.is_some());
        self.misses_in_a_row = if found.is_some() { 0 } else { self.misses_in_a_row + 1 };
        let slot = match (found, batched) {
            (Some(slot), _) => slot,
            (None, Some(scheme)) if !self.cache.admits(line.0) => {
                return scheme.read_prefetched(bus, line, into, at).map(|()| Ready::at(at));
            }
            (None, _) => self.fill(bus, line, false, at)?,
        };
        copy(into, &self.cache.bytes(slot)[start..][..into.len()]);
        let ready = self.cache.ready(slot, at);
        self.drain(bus, at).map(|()| ready)
    }

    /// Writes bytes of one line into the cache.
    #[inline(always)]
    pub(super) fn write_line(
        &mut self,
        bus: &mut Bus<T>,
        offset: u64,
        bytes: &[u8],
        at: T,
    ) -> Result<Ready<T>, Fault> {
        let (line, start) = self.line.locate(offset);
        let slot = match self.lookup(line) {
            Some(slot) => slot,
            None => self.fill(bus, line, bytes.len() == self.line.bytes(), at)?,
        };
        copy(&mut self.cache.bytes_mut(slot)[start..][..bytes.len()], bytes);
        if !core::mem::replace(&mut self.cache.state_mut(slot).dirty, true) {
            self.scheme.dirtied(&mut self.cache, slot);
        }
        let ready = self.cache.ready(slot, at);
        if self.cache.queue_len() > self.patience(bus) {
            self.drain(bus, at)?;
        }
        Ok(ready)
    }

    #[inline(always)]
    pub(super) fn lookup(&mut self, line: Line) -> Option<Slot> {
        let found = self.cache.lookup(line.0);
        self.hits.note(found.is_some());
        found
    }

    /// Brings in `line`, which is not cached. If it is to be overwritten whole, its bytes are stale.
    #[inline(always)]
    pub(super) fn fill(
        &mut self,
        bus: &mut Bus<T>,
        line: Line,
        overwrite: bool,
        at: T,
    ) -> Result<Slot, Fault> {
        // More victims are left over only when the backend failed.
        if self.cache.queue_len() > self.patience(bus) {
            self.drain(bus, at)?;
        }
        if !overwrite
            && bus.is_local()
            && let Some(scheme) = self.scheme.batched()
        {
            // The slot is found while the line is on its way to the host's cache.
            scheme.prefetch(bus, Run::single(line));
            let slot = self.cache.install(line.0, &[], LineState::default(), Ready::at(at));
            let read = scheme.read_prefetched(bus, line, self.cache.bytes_mut(slot), at);
            return read.map(|()| slot).inspect_err(|_| self.cache.release(slot));
        }
        let buffer = &mut self.buffer[..self.line.bytes()];
        let (Fetched { ready, state }, bytes) = match overwrite {
            true => (self.scheme.claim(bus, &mut self.cache, line, buffer, at)?, &[][..]),
            false => (self.scheme.fetch(bus, &mut self.cache, line, buffer, at)?, &*buffer),
        };
        Ok(self.cache.install(line.0, bytes, state, ready))
    }

    /// Whether an access is to one line.
    #[inline]
    fn is_within_line(&self, offset: u64, len: usize) -> bool {
        len != 0 && self.line.locate(offset).1 + len <= self.line.bytes()
    }

    /// How many victims a write may leave in the queue. In RAM, storing several together lets the
    /// host's cache misses overlap.
    #[inline]
    fn patience(&self, bus: &Bus<T>) -> usize {
        if bus.is_local() { self.patience } else { 0 }
    }
}
