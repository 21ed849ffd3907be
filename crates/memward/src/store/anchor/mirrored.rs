//! An anchor that survives a torn write.

use memward_core::{Address, Backend};

use super::{ANCHOR_LEN, Anchor};
use crate::store::tag::{TAG_LEN, Tag};

const COPY_LEN: usize = ANCHOR_LEN + TAG_LEN;

/// An [`Anchor`] in *trusted* storage whose writes can be torn, such as on-chip flash.
///
/// It keeps two copies with checksums, at the start of each half of the storage, and replaces one
/// after the other. So a power cut leaves the old value or the new, and later damage to one copy
/// changes nothing, even if that copy can no longer be read. With no good copy it is empty, or
/// fails if one cannot be read.
///
/// The storage must hold 288 bytes or more, and its halves must not share a unit of erasure.
#[derive(Clone, Debug)]
pub struct MirroredAnchor<B> {
    storage: B,
    /// Whether all that the storage shows is known to be durable.
    flushed: bool,
}

impl<B: Backend> MirroredAnchor<B> {
    /// An anchor in `storage`, which is not touched yet.
    pub fn new(storage: B) -> Self {
        Self { storage, flushed: false }
    }

    /// Gives the storage back.
    pub fn into_inner(self) -> B {
        self.storage
    }

    /// The places of the copies. Too small a storage is left to refuse the second.
    fn places(&self) -> [Address; 2] {
        [Address(0), Address((self.storage.size() / 2).max(COPY_LEN as u64))]
    }

    /// The first good copy, and its place. On flash with ECC, a torn one shows as an error.
    fn find(&mut self) -> Result<Option<(Address, [u8; ANCHOR_LEN])>, B::Error> {
        let mut none = Ok(None);
        for at in self.places() {
            match self.read(at) {
                Ok(Some(bytes)) => return Ok(Some((at, bytes))),
                Ok(None) => {}
                Err(error) => none = Err(error),
            }
        }
        none
    }

    fn read(&mut self, at: Address) -> Result<Option<[u8; ANCHOR_LEN]>, B::Error> {
        let mut copy = [0; COPY_LEN];
        self.storage.read(at, &mut copy)?;
        let bytes = copy.as_chunks().0[0];
        Ok((copy == with_checksum(&bytes)).then_some(bytes))
    }
}

impl<B: Backend> Anchor for MirroredAnchor<B> {
    type Error = B::Error;

    fn load(&mut self) -> Result<Option<[u8; ANCHOR_LEN]>, B::Error> {
        Ok(self.find()?.map(|(_, bytes)| bytes))
    }

    fn store(&mut self, bytes: &[u8; ANCHOR_LEN]) -> Result<(), B::Error> {
        // A write that failed or was killed may have left a copy that reads well but is not durable.
        if !core::mem::take(&mut self.flushed) {
            self.storage.flush()?;
        }
        let mut places = self.places();
        // The copy that a load would give goes last.
        if self.find()?.is_some_and(|(at, _)| at == places[0]) {
            places.reverse();
        }
        for at in places {
            self.storage.write(at, &with_checksum(bytes))?;
            self.storage.flush()?;
        }
        self.flushed = true;
        Ok(())
    }
}

fn with_checksum(bytes: &[u8; ANCHOR_LEN]) -> [u8; COPY_LEN] {
    let mut copy = [0; COPY_LEN];
    copy[..ANCHOR_LEN].copy_from_slice(bytes);
    copy[ANCHOR_LEN..].copy_from_slice(&Tag::checksum(bytes).0);
    copy
}
