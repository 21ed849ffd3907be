//! What the vault holds, and its form inside a blob.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use crate::wire::Reader;
use crate::{Format, Measurement, Rejection, Secret};

/// A secret for each owner that has one.
#[derive(Default)]
pub(super) struct Contents(BTreeMap<Measurement, Secret>);

impl Contents {
    pub(super) fn get(&self, owner: Measurement) -> &[u8] {
        self.0.get(&owner).map_or(&[], |secret| secret)
    }

    pub(super) fn put(&mut self, owner: Measurement, secret: &[u8]) {
        match secret {
            [] => self.0.remove(&owner),
            _ => self.0.insert(owner, secret.to_vec().into()),
        };
    }

    /// The copy that is current while the counter is at `number`.
    pub(super) fn encode(&self, number: u64) -> Secret {
        let head = [&Format::VaultCopy.header()[..], &number.to_le_bytes()].concat();
        let len = |secret: &Secret| (secret.len() as u32).to_le_bytes();
        let lens: Vec<_> = self.0.values().map(len).collect();
        let mut parts = Vec::from([&head[..]]);
        for ((owner, secret), len) in self.0.iter().zip(&lens) {
            parts.extend([&owner.0.0[..], len, secret]);
        }
        // One allocation: a vector that grew would leave secrets behind.
        parts.concat().into()
    }

    pub(super) fn decode(copy: &[u8]) -> Result<(Self, u64), Rejection> {
        let mut fields = Reader::new(Format::VaultCopy, copy)?;
        let (mut contents, number) = (Self::default(), u64::from_le_bytes(fields.array()?));
        while !fields.rest().is_empty() {
            let (owner, len) = (Measurement(fields.digest()?), u32::from_le_bytes(fields.array()?));
            contents.put(owner, fields.bytes(len as usize)?);
        }
        Ok((contents, number))
    }
}
