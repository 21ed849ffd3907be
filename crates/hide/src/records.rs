//! Where encrypted records are kept.

use memward_core::{Bus, ConfigError, Fault, Kind, Layout, Region, Time};

use crate::{Chunk, HideShape};

/// Keeps an encrypted record of [`HideShape::record_len`] bytes for each chunk, all zeros at first.
///
/// A store that always gives back the latest record, or an error, makes tagged lines proof against
/// replay.
pub trait Records {
    /// Puts the record of `chunk` in `into`, and returns when it may be used.
    ///
    /// # Errors
    /// If the backend fails, or the record is found to be forged.
    fn load<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        chunk: Chunk,
        into: &mut [u8],
        at: T,
    ) -> Result<T, Fault>;

    /// Replaces the record of `chunk`, and returns when that is done.
    ///
    /// # Errors
    /// As for [`load`](Self::load). The store is not used again after an error here.
    fn store<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        chunk: Chunk,
        record: &[u8],
        at: T,
    ) -> Result<T, Fault>;

    /// The first chunk at or after `from` that has a record, for
    /// [`Hide::verify`](crate::Hide::verify). The default, for a store that can vouch for nothing,
    /// names none.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    fn next_written<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        from: Chunk,
        at: T,
    ) -> Result<Option<Chunk>, Fault> {
        let _ = (bus, from, at);
        Ok(None)
    }

    /// Drops whatever it caches.
    fn forget(&mut self) {}

    /// The bytes of trusted heap that it holds.
    fn heap_size(&self) -> usize {
        0
    }
}

/// Records side by side in the backend, which must start as zeros. Nothing checks them.
#[derive(Debug)]
pub struct RecordArray(Region);

impl RecordArray {
    /// Adds a region for the records of `shape` to `layout`.
    ///
    /// # Errors
    /// If the layout has no room.
    pub fn new(layout: &mut Layout, shape: HideShape) -> Result<Self, ConfigError> {
        layout.add(Kind::PAGE_RECORD, shape.chunks(), shape.record_len()).map(Self)
    }
}

impl Records for RecordArray {
    fn load<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        chunk: Chunk,
        into: &mut [u8],
        at: T,
    ) -> Result<T, Fault> {
        Ok(bus.read(&self.0, chunk.0, into, at)?.last)
    }

    fn store<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        chunk: Chunk,
        record: &[u8],
        at: T,
    ) -> Result<T, Fault> {
        bus.write(&self.0, chunk.0, record, at)
    }
}
