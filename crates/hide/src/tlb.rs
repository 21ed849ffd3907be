//! Decrypted records on the trusted side, in front of their store.

use alloc::vec;
use alloc::vec::Vec;

use memward_core::{
    BLOCK_LEN, Blocks, Bus, Cache, ConfigError, Fault, Geometry, Keys, LineSize, LineState, Nonce,
    Ready, Time,
};
use memward_encrypt::Pads;

use crate::record::{BODY, Record, Serial};
use crate::{Chunk, HideShape, Records};

/// A write-through cache of records, which are encrypted on their way to the store.
pub(crate) struct Tlb<R> {
    pub(crate) records: R,
    shape: HideShape,
    entries: Cache,
    /// Counter mode, a block at a time.
    pads: Pads,
    nonces: Vec<Nonce>,
    stored: Vec<u8>,
}

impl<R: Records> Tlb<R> {
    pub(crate) fn new(
        keys: &Keys,
        shape: HideShape,
        records: R,
        geometry: Geometry,
    ) -> Result<Self, ConfigError> {
        let len = shape.record_len();
        Ok(Self {
            records,
            shape,
            entries: Cache::new(geometry, len, 0),
            pads: Pads::new(keys.cipher("record")?, LineSize::new(BLOCK_LEN)?),
            nonces: vec![Nonce::default(); (len - BODY) / BLOCK_LEN],
            stored: vec![0; len],
        })
    }

    /// Puts the record of `chunk` in `record` if it is here, and returns when it is ready.
    #[inline]
    pub(crate) fn lookup<T: Time>(
        &mut self,
        chunk: Chunk,
        record: &mut Record,
        at: T,
    ) -> Option<T> {
        let slot = self.entries.lookup(chunk.0)?;
        record.bytes.copy_from_slice(self.entries.bytes(slot));
        Some(self.entries.ready(slot, at).verified)
    }

    /// Makes an entry for `chunk`, which has none.
    pub(crate) fn insert<T: Time>(&mut self, chunk: Chunk, record: &Record, ready: T) {
        if self.entries.directory().geometry().entries() > 0 {
            self.entries.install(chunk.0, &record.bytes, LineState::default(), Ready::at(ready));
        }
    }

    /// Reads the record of `chunk` from the store. Nothing is parsed before the store accepts it.
    pub(crate) fn load<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        chunk: Chunk,
        record: &mut Record,
        at: T,
    ) -> Result<T, Fault> {
        let arrived = self.records.load(bus, chunk, &mut self.stored, at)?;
        self.prepare(chunk, Serial::of(&self.stored));
        record.bytes[..BODY].copy_from_slice(&self.stored[..BODY]);
        self.pads.apply_many(&self.nonces, &self.stored[BODY..], &mut record.bytes[BODY..])?;
        Ok(self.time_pads(bus, arrived))
    }

    /// Makes `record` that of `chunk`, here and in the store.
    pub(crate) fn store<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        chunk: Chunk,
        record: &Record,
        at: T,
    ) -> Result<T, Fault> {
        if let Some(slot) = self.entries.find(chunk.0) {
            self.entries.bytes_mut(slot).copy_from_slice(&record.bytes);
        }
        self.prepare(chunk, Serial::of(&record.bytes));
        self.stored[..BODY].copy_from_slice(&record.bytes[..BODY]);
        self.pads.apply_many(&self.nonces, &record.bytes[BODY..], &mut self.stored[BODY..])?;
        let encrypted = self.time_pads(bus, at);
        self.records.store(bus, chunk, &self.stored, encrypted)
    }

    pub(crate) fn forget(&mut self) {
        self.entries.clear();
        self.records.forget();
    }

    pub(crate) fn heap_size(&self) -> usize {
        let buffers = size_of_val(&*self.nonces) + self.stored.len();
        self.records.heap_size() + self.entries.heap_size() + self.pads.heap_size() + buffers
    }

    /// A record is shorter than its chunk, so it can borrow the positions of the chunk's blocks.
    fn prepare(&mut self, chunk: Chunk, serial: Serial) {
        let first = self.shape.lines_of(chunk).first.0 * self.shape.line.blocks() as u64;
        for (nonce, position) in self.nonces.iter_mut().zip(first..) {
            *nonce = Nonce::new(serial.version(), position);
        }
    }

    fn time_pads<T: Time>(&self, bus: &mut Bus<T>, at: T) -> T {
        let pads = bus.aes(Blocks::Parallel(self.nonces.len()), at);
        bus.xor(pads)
    }
}
