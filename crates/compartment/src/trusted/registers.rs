//! The register file, and what an interrupt leaves of it.

use memward::scheme::{Block, Keys, Nonce, Version};
use memward_core::{Cipher, CipherFailed};
use memward_mac::{CbcMac, LineMac, TagLen};
use zeroize::Zeroizing;

use super::{Register, XomId};
use crate::Error;

const GENERAL: usize = Register::GENERAL.len();

/// An encrypted register and its MAC: 256 bits (section 5.3).
pub(super) type Saved = [u8; 32];

/// Values with ownership tags. A tag of `None` is the NULL compartment.
pub(super) struct Registers {
    values: Zeroizing<[u64; GENERAL + 1]>,
    owners: [Option<XomId>; GENERAL + 1],
}

impl Registers {
    pub(super) fn new() -> Self {
        Self { values: Zeroizing::new([0; _]), owners: [None; _] }
    }

    pub(super) fn owner(&self, register: Register) -> Option<XomId> {
        self.owners[register.number()]
    }

    pub(super) fn get<E>(&self, register: Register, owner: Option<XomId>) -> Result<u64, Error<E>> {
        match self.owner(register) == owner {
            true => Ok(self.values[register.number()]),
            false => Err(Error::ForeignRegister(register)),
        }
    }

    /// Anyone may overwrite any register, which then is theirs.
    pub(super) fn set<E>(
        &mut self,
        register: Register,
        owner: Option<XomId>,
        value: u64,
    ) -> Result<(), Error<E>> {
        if register == Register::SCRATCH && owner.is_some() {
            return Err(Error::ForeignRegister(register));
        }
        (self.values[register.number()], self.owners[register.number()]) = (value, owner);
        Ok(())
    }

    pub(super) fn owned_by(&self, id: XomId) -> [bool; GENERAL] {
        Register::GENERAL.map(|register| self.owner(register) == Some(id))
    }

    pub(super) fn clear(&mut self, id: XomId) {
        for (value, owner) in self.values.iter_mut().zip(&mut self.owners) {
            if *owner == Some(id) {
                (*value, *owner) = (0, None);
            }
        }
    }
}

/// What the processor keeps of one interrupt: a register key, and which registers must come back.
/// Dropping it revokes the key.
pub(super) struct Interrupt {
    pub(super) private: [bool; GENERAL],
    /// How often a signal handler has changed each register.
    versions: [u64; GENERAL],
    cipher: Cipher,
    mac: CbcMac,
}

impl Interrupt {
    pub(super) fn new(keys: &Keys, private: [bool; GENERAL]) -> Result<Self, CipherFailed> {
        let mac = CbcMac::new(keys.cipher("register tag")?, size_of::<Block>());
        Ok(Self { private, versions: [0; _], cipher: keys.cipher("register")?, mac })
    }

    pub(super) fn holds(&self, register: Register) -> bool {
        self.private.get(register.number()) == Some(&true)
    }

    /// Revokes what has been saved of `register`, which it holds.
    pub(super) fn revoke(&mut self, register: Register) {
        self.versions[register.number()] += 1;
    }

    pub(super) fn seal(&mut self, register: Register, value: u64) -> Result<Saved, CipherFailed> {
        let salt = self.version(register) << 8 | register.number() as u64;
        let mut block = [(u128::from(salt) << 64 | u128::from(value)).to_le_bytes()];
        self.cipher.encrypt(&mut block)?;
        let tag = self.mac.tag(self.nonce(register), &block[0])?;
        Ok([block[0], tag].as_flattened().as_chunks().0[0])
    }

    /// The value in `saved`, if that is the latest saved form of `register` since this interrupt.
    pub(super) fn open(
        &mut self,
        register: Register,
        saved: &Saved,
    ) -> Result<Option<u64>, CipherFailed> {
        let (sealed, tag) = saved.split_at(size_of::<Block>());
        if !TagLen::FULL.matches(&self.mac.tag(self.nonce(register), sealed)?, tag) {
            return Ok(None);
        }
        let mut block = Zeroizing::new([sealed.as_chunks().0[0]]);
        self.cipher.decrypt(&mut *block)?;
        Ok(Some(u128::from_le_bytes(block[0]) as u64))
    }

    fn nonce(&self, register: Register) -> Nonce {
        Nonce::new(Version::new(self.version(register)), register.number() as u64)
    }

    fn version(&self, register: Register) -> u64 {
        self.versions.get(register.number()).copied().unwrap_or(0)
    }
}
