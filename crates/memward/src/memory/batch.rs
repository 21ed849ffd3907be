//! Long and scattered accesses, which go around the cache with their cryptography batched.

use memward_core::{Bus, Fault, Line, Ready, Run, Time, copy};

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
    /// Reads any bytes: long runs around the cache, and the rest a line at a time.
    #[inline(never)]
    pub(super) fn read_lines(
        &mut self,
        bus: &mut Bus<T>,
        mut offset: u64,
        mut into: &mut [u8],
        at: T,
    ) -> Result<Ready<T>, Fault> {
        let mut ready = Ready::at(at);
        while !into.is_empty() {
            let mut done =
                if into.len() < self.long { 0 } else { self.read_around(bus, offset, into, at)? };
            if done == 0 {
                done = into.len().min(self.line.bytes() - self.line.locate(offset).1);
                ready = ready.and(self.read_line(bus, offset, &mut into[..done], at)?);
            }
            (offset, into) = (offset + done as u64, &mut into[done..]);
        }
        Ok(ready)
    }

    /// Writes any bytes in the same way.
    #[inline(never)]
    pub(super) fn write_lines(
        &mut self,
        bus: &mut Bus<T>,
        mut offset: u64,
        mut bytes: &[u8],
        at: T,
    ) -> Result<Ready<T>, Fault> {
        let mut ready = Ready::at(at);
        while !bytes.is_empty() {
            let mut done = if bytes.len() < self.long {
                0
            } else {
                self.write_around(bus, offset, bytes, at)?
            };
            if done == 0 {
                done = bytes.len().min(self.line.bytes() - self.line.locate(offset).1);
                ready = ready.and(self.write_line(bus, offset, &bytes[..done], at)?);
            }
            (offset, bytes) = (offset + done as u64, &bytes[done..]);
        }
        Ok(ready)
    }

    /// Reads a run from the start of a long access, and returns its length in bytes, or zero.
    fn read_around(
        &mut self,
        bus: &mut Bus<T>,
        offset: u64,
        into: &mut [u8],
        at: T,
    ) -> Result<usize, Fault> {
        self.drain(bus, at)?;
        let Some(run) = self.run_at(offset, into.len()) else { return Ok(0) };
        let Some(scheme) = self.scheme.batched() else { return Ok(0) };
        let len = run.count * self.line.bytes();
        scheme.read(bus, run, &mut into[..len], at).map(|()| len)
    }

    /// Writes a run from the start of a long access, and returns its length in bytes, or zero.
    fn write_around(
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
            let (offset, total) = (requests[request].0, requests[request].1.len());
            let ((mut line, mut start), mut to) = (self.line.locate(offset), 0);
            while to < total {
                let len = (total - to).min(self.line.bytes() - start);
                if let Some(slot) = self.lookup(line) {
                    copy(
                        &mut requests[request].1[to..][..len],
                        &self.cache.bytes(slot)[start..][..len],
                    );
                } else {
                    let from = self.scattered.len() * self.line.bytes() + start;
                    self.wanted.push(Wanted { request, to, from, len });
                    self.scattered.push(line);
                    if self.scattered.len() == self.batch {
                        self.read_wanted(bus, requests, at)?;
                    }
                }
                (line, start, to) = (Line(line.0 + 1), 0, to + len);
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
            copy(&mut requests[request].1[to..][..len], &batch[from..][..len]);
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
