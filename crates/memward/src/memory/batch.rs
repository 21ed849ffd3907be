//! Long and scattered accesses, which go around the cache with their cryptography batched.

use memward_core::{Bus, Fault, Run, Time};

use super::Engine;

/// An access to fewer whole lines than this is likely to be repeated, so it is cached.
pub(super) const LONG: usize = 8;

/// The part of a scattered read that one line of a batch supplies.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    request: usize,
    /// Where it goes in the request's buffer.
    to: usize,
    /// Where it is in the batch.
    from: usize,
    len: usize,
}

impl<T: Time> Engine<T> {
    /// Reads a run from the start of a long access, and returns its length in bytes, or zero.
    #[inline(never)]
    pub(super) fn read_around(
        &mut self,
        bus: &mut Bus<T>,
        offset: u64,
        into: &mut [u8],
        at: T,
    ) -> Result<usize, Fault> {
        self.drain(bus, at)?;
        // A batch fetches its metadata first, where a plain miss takes one round trip.
        if into.len() < 2 * self.line.bytes() && !bus.is_local() {
            return Ok(0);
        }
        let Some(run) = self.run_at(offset, into.len()) else { return Ok(0) };
        let Some(scheme) = self.scheme.batched() else { return Ok(0) };
        let len = run.count * self.line.bytes();
        scheme.read(bus, run, &mut into[..len], at).map(|()| len)
    }

    /// Writes a run from the start of a long access, and returns its length in bytes, or zero.
    #[inline(never)]
    pub(super) fn write_around(
        &mut self,
        bus: &mut Bus<T>,
        offset: u64,
        bytes: &[u8],
        at: T,
    ) -> Result<usize, Fault> {
        self.drain(bus, at)?;
        let Some(run) = self.run_at(offset, bytes.len()) else { return Ok(0) };
        let Some(scheme) = self.scheme.batched() else { return Ok(0) };
        let len = run.count * self.line.bytes();
        scheme.write(bus, &self.cache, run, &bytes[..len], at).map(|()| len)
    }

    pub(super) fn read_many(
        &mut self,
        bus: &mut Bus<T>,
        requests: &mut [(u64, &mut [u8])],
        at: T,
    ) -> Result<(), Fault> {
        if self.batch == 0 {
            let mut requests = requests.iter_mut();
            return requests
                .try_for_each(|(offset, into)| self.read(bus, *offset, into, at).map(drop));
        }
        self.drain(bus, at)?;
        self.scattered.clear();
        self.wanted.clear();
        for request in 0..requests.len() {
            let mut to = 0;
            while to < requests[request].1.len() {
                let (offset, into) = &mut requests[request];
                let (line, start) = self.line.locate(*offset + to as u64);
                let len = (into.len() - to).min(self.line.bytes() - start);
                let found = self.cache.lookup(line.0);
                self.hits.note(found.is_some());
                if let Some(slot) = found {
                    into[to..][..len].copy_from_slice(&self.cache.bytes(slot)[start..][..len]);
                } else {
                    let from = self.scattered.len() * self.line.bytes() + start;
                    self.wanted.push(Wanted { request, to, from, len });
                    self.scattered.push(line);
                }
                if self.scattered.len() == self.batch {
                    self.read_wanted(bus, requests, at)?;
                }
                to += len;
            }
        }
        self.read_wanted(bus, requests, at)
    }

    fn read_wanted(
        &mut self,
        bus: &mut Bus<T>,
        requests: &mut [(u64, &mut [u8])],
        at: T,
    ) -> Result<(), Fault> {
        let batch = &mut self.buffer[..self.scattered.len() * self.line.bytes()];
        if let Some(scheme) = self.scheme.batched().filter(|_| !batch.is_empty()) {
            scheme.read_scattered(bus, &self.scattered, batch, at)?;
        }
        for Wanted { request, to, from, len } in self.wanted.drain(..) {
            requests[request].1[to..][..len].copy_from_slice(&batch[from..][..len]);
        }
        self.scattered.clear();
        Ok(())
    }

    /// The whole, uncached lines at the start of an access, if it is one to take around the cache.
    #[inline]
    fn run_at(&mut self, offset: u64, len: usize) -> Option<Run> {
        let (first, start) = self.line.locate(offset);
        if start != 0 {
            return None;
        }
        let whole = len / self.line.bytes();
        // Batches end on multiples of their size, as the lines under one counter block do.
        let room = self.batch - (first.0 % self.batch as u64) as usize;
        let count = self.cache.absent(first.0, whole.min(room));
        self.hits.lookups += count as u64;
        self.hits.misses += count as u64;
        (count > 0).then_some(Run { first, count })
    }
}
