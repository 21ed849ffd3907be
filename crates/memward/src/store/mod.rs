//! Protected memory that outlives the program: the [`Store`], and what it is made from.
//!
//! ```
//! use memward::store::{Shape, Store, StoreError};
//! use memward::{Key, Ram};
//!
//! let (key, shape) = (Key::from_bytes(&[7; 32]), Shape::new(1 << 20));
//! let (mut disk, mut anchor) = (Ram::new(shape.backend_len()?), None);
//! Store::create(&mut disk, &mut anchor, &key, &shape)?;
//! let mut old_disk = disk.clone();
//!
//! let mut store = Store::open(&mut disk, &mut anchor, &key)?;
//! store.write(0, b"kept")?;
//! store.commit()?;
//! store.write(0, b"lost")?;
//! drop(store);
//!
//! let mut bytes = [0; 4];
//! Store::open(&mut disk, &mut anchor, &key)?.read(0, &mut bytes)?;
//! assert_eq!(&bytes, b"kept");
//! assert_eq!(Store::open(&mut old_disk, &mut anchor, &key).unwrap_err(), StoreError::RolledBack);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod anchor;
mod anchored;
mod error;
mod format;
mod open;
mod options;
mod scrub;
mod shadow;
mod tag;
#[cfg(test)]
mod tests;

use core::fmt;
use core::ops::Range;

use memward_core::{Backend, Evidence, Fault, Key};
use memward_merkle::CounterTree;

use crate::{Error, Memory, Tampering};
#[cfg(feature = "std")]
pub use anchor::FileAnchor;
pub use anchor::{ANCHOR_LEN, Anchor, MirroredAnchor};
pub use error::StoreError;
use format::{DataKey, Header, Record};
pub use options::{Options, Shape};
pub use scrub::{SalvageError, Scrub};
use shadow::{Shadow, ShadowError};

/// The values of the trusted counter that an open reserves, and that a commit tops up to. With 2^56
/// in all, a store can be opened 2^24 times.
const RESERVED_VALUES: u64 = 1 << 32;

const COUNTER_END: u64 = 1 << 56;

type Outcome<T, B, A> = Result<T, StoreError<<B as Backend>::Error, <A as Anchor>::Error>>;

/// A [`Memory`] that is kept across restarts, in an untrusted [`Backend`] and a trusted [`Anchor`].
///
/// Writes can be read back at once, and last from the next [`commit`](Self::commit) on. After a
/// crash, or if the store is dropped, [`open`](Self::open) gives exactly the last commit.
///
/// # Failure
/// Reads and writes fail as [those of a memory](Memory#failure) do. No failure touches what has
/// been committed, so a store that [has stopped](Self::is_stopped) can be opened again.
///
/// # Hazard
/// A store has one writer. A file backend sees to that with its lock; elsewhere you must. A handle
/// learns of a later one only when it commits, and until then its evictions can overwrite what the
/// other has committed.
pub struct Store<B: Backend, A> {
    memory: Memory<Shadow<B>>,
    anchor: A,
    /// Gone once the store has stopped.
    key: Option<DataKey>,
    /// What the anchor holds.
    record: Record,
    shape: Shape,
    changed: bool,
}

impl<B: Backend, A: Anchor> Store<B, A> {
    /// Fills `into` with the bytes from `offset` on.
    ///
    /// # Errors
    /// If they lie past the end, or on any [failure](Self#failure).
    pub fn read(&mut self, offset: u64, into: &mut [u8]) -> Result<(), Error<B::Error>> {
        Error::check_range(offset, into.len(), self.size())?;
        self.run(|memory| memory.read(offset, into))
    }

    /// Stores `bytes` from `offset` on, to be kept by the next commit.
    ///
    /// # Errors
    /// If they lie past the end, or on any [failure](Self#failure).
    pub fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Error<B::Error>> {
        Error::check_range(offset, bytes.len(), self.size())?;
        self.changed = true;
        self.run(|memory| memory.write(offset, bytes))
    }

    /// Fills each buffer with the bytes at its offset, as [`Memory::read_many`] does.
    ///
    /// # Errors
    /// If any lies past the end, or on any [failure](Self#failure).
    pub fn read_many(&mut self, requests: &mut [(u64, &mut [u8])]) -> Result<(), Error<B::Error>> {
        for (offset, into) in &*requests {
            Error::check_range(*offset, into.len(), self.size())?;
        }
        self.run(|memory| memory.read_many(requests))
    }

    /// Makes all writes and growth since the last commit durable, all or nothing. It flushes the
    /// backend once and writes the anchor once, or does neither if nothing has changed.
    ///
    /// # Errors
    /// On any [failure](Self#failure), if the anchor fails, or if another writer has opened the
    /// store. The call may be repeated unless the store [has stopped](Self::is_stopped), as it does
    /// when a flush or the anchor fails: then only the next open can tell if the commit took place.
    pub fn commit(&mut self) -> Result<(), StoreError<B::Error, A::Error>> {
        if !self.changed {
            return Ok(self.key().map(drop)?);
        }
        // If another handle has committed, the side that this one takes for free holds its data.
        self.or_stop(Self::check_anchor)?;
        self.run(Memory::flush)?;
        let state = self.with_tree(|tree| tree.state())?;
        let unreserved = reservation(state.unspent.start).end;
        self.or_stop(|store| {
            store.check_anchor()?;
            let record = store.write_header(state.roots[0])?;
            store.write_anchor(Record { unreserved, ..record })
        })?;
        self.changed = false;
        Ok(self.with_tree(|tree| tree.extend_reservation(unreserved))?)
    }

    /// Makes the store at least `size` bytes long, with zeros. The next commit keeps that.
    ///
    /// # Errors
    /// If that is more than [`max_size`](Self::max_size), or the store has stopped.
    pub fn grow(&mut self, size: u64) -> Result<(), StoreError<B::Error, A::Error>> {
        self.key()?;
        if size > self.max_size() {
            return Err(StoreError::TooLarge { size, max_size: self.max_size() });
        }
        self.changed |= size > self.size();
        self.shape.size = self.size().max(size);
        Ok(())
    }

    /// Puts the store under `key`, at once, with one write of the anchor. It commits nothing.
    ///
    /// The old key then opens no copy of the backend, old or new. The data key stays, so whoever
    /// has both the old key and an old value of the anchor can still read and forge. To shut them
    /// out too, copy the contents to a new store.
    ///
    /// # Errors
    /// If the store has stopped, the anchor fails, or another writer has opened the store. It is
    /// then stopped, and under either the old key or the new.
    pub fn change_key(&mut self, key: &Key) -> Result<(), StoreError<B::Error, A::Error>> {
        let key = self.key()?.wrap(key);
        self.or_stop(|store| {
            store.check_anchor()?;
            store.write_anchor(Record { key, ..store.record })
        })
    }

    /// Reads back and checks everything that was ever written, and stops at the first damage. A
    /// [`Scrub`] carries on.
    ///
    /// # Errors
    /// On any [failure](Self#failure).
    pub fn verify(&mut self) -> Result<(), Error<B::Error>> {
        self.run(Memory::verify)
    }

    /// The number of bytes that it holds.
    pub fn size(&self) -> u64 {
        self.shape.size
    }

    /// The size that it can grow to.
    pub fn max_size(&self) -> u64 {
        self.shape.max_size
    }

    /// Whether this handle has failed for good.
    pub fn is_stopped(&self) -> bool {
        self.memory.is_stopped()
    }

    /// The backend.
    pub fn backend(&self) -> &B {
        &self.memory.backend().inner
    }

    /// The backend, to change as an adversary might.
    pub fn backend_mut(&mut self) -> &mut B {
        &mut self.memory.backend_mut().inner
    }

    /// Gives the backend and the anchor back, without committing.
    pub fn into_parts(self) -> (B, A) {
        (self.memory.into_backend().inner, self.anchor)
    }

    /// Makes the flushed memory durable, and returns the record that would anchor it.
    fn write_header(&mut self, root: u64) -> Result<Record, Error<B::Error>> {
        let (header, key) = (Header { shape: self.shape, root }, self.key.as_ref());
        let key = key.ok_or(Error::Stopped)?;
        let sealed = self.memory.backend_mut().commit(|page| header.seal(key, page));
        let header = sealed.map_err(Error::Backend)?;
        Ok(Record { commit: self.record.commit + 1, header, ..self.record })
    }

    /// Writing over another handle's record would give away the counters that it has reserved.
    fn check_anchor(&mut self) -> Outcome<(), B, A> {
        let record = self.record;
        let ours = record.seal(self.key()?);
        let found = self.anchor.load().map_err(StoreError::Anchor)?;
        if found == Some(ours) { Ok(()) } else { Err(StoreError::Superseded) }
    }

    fn write_anchor(&mut self, record: Record) -> Outcome<(), B, A> {
        let bytes = record.seal(self.key()?);
        self.anchor.store(&bytes).map_err(StoreError::Anchor)?;
        self.record = record;
        Ok(())
    }

    /// After a failed flush the backend may have dropped writes, and after a failed anchor either
    /// of two states may be the anchored one. Neither leaves a side that is safe to write to.
    fn or_stop(&mut self, work: impl FnOnce(&mut Self) -> Outcome<(), B, A>) -> Outcome<(), B, A> {
        work(self).inspect_err(|_| {
            // A store that had stopped already keeps its reason.
            if !self.is_stopped() {
                self.memory.stop(Fault::Interrupted);
            }
            self.wipe_keys();
        })
    }

    /// The data key, or the error that the store has stopped with.
    fn key(&mut self) -> Result<&DataKey, Error<B::Error>> {
        self.with_tree(|_| ())?;
        self.key.as_ref().ok_or(Error::Stopped)
    }

    fn with_tree<R>(
        &mut self,
        work: impl FnOnce(&mut CounterTree) -> R,
    ) -> Result<R, Error<B::Error>> {
        self.run(|memory| anchored::with_scheme(memory, |scheme, _, _| Ok(work(&mut scheme.tree))))
    }

    /// Every use of the memory passes through here, so that the store stops when that does.
    fn run<R>(
        &mut self,
        work: impl FnOnce(&mut Memory<Shadow<B>>) -> Result<R, Error<ShadowError<B::Error>>>,
    ) -> Result<R, Error<B::Error>> {
        work(&mut self.memory).map_err(|error| self.fail(error))
    }

    #[cold]
    fn fail(&mut self, mut error: Error<ShadowError<B::Error>>) -> Error<B::Error> {
        // The memory knows of no sides, so it cannot tell where the backend has a node.
        if let (Error::Tampered(Tampering::Metadata { address }), Some(_)) = (&mut error, &self.key)
        {
            *address = self.memory.backend_mut().locate(*address).unwrap_or(*address);
        }
        let error = error::unshadow(error);
        if let Error::Tampered(Tampering::Metadata { address }) = error {
            self.memory.stop(Fault::Tampered(Evidence::Metadata(address)));
        }
        if self.memory.is_stopped() {
            self.wipe_keys();
        }
        error
    }

    fn wipe_keys(&mut self) {
        self.key = None;
        self.memory.backend_mut().wipe_key();
    }
}

impl<B: Backend, A: Anchor> fmt::Debug for Store<B, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("shape", &self.shape)
            .field("stopped", &self.is_stopped())
            .finish_non_exhaustive()
    }
}

/// The values that may be spent from `start` on, once the anchor has noted their end.
fn reservation(start: u64) -> Range<u64> {
    start..start.saturating_add(RESERVED_VALUES).min(COUNTER_END)
}
