//! Changing mode, and saving and restoring registers (sections 4.2 and 5.3).

use memward::Backend;
use memward::scheme::{Keys, Meter};

use super::registers::{Interrupt, Saved};
use super::{Mode, Processor, Register, VirtualAddress, Word, XomId, cipher_failed};
use crate::Error;

impl<B: Backend, M: Meter> Processor<B, M> {
    /// Takes an interrupt or a system call into kernel mode, from any mode.
    ///
    /// If a tenant was running, returns its id and gives it a new register key, under which no
    /// earlier context restores.
    ///
    /// # Errors
    /// Only [those of any operation](Self#errors).
    pub fn trap(&mut self) -> Result<Option<XomId>, Error<B::Error>> {
        self.begin()?;
        let Mode::Xom(id) = self.mode else {
            self.mode = Mode::Kernel;
            return Ok(None);
        };
        let interrupt = Interrupt::new(&self.next_register_key(), self.registers.owned_by(id));
        self.entry(id)?.interrupts.push(interrupt.map_err(cipher_failed)?);
        self.mode = Mode::Kernel;
        Ok(Some(id))
    }

    /// Privileged. Returns to unprotected code.
    ///
    /// # Errors
    /// Only [those of any operation](Self#errors).
    pub fn return_to_user(&mut self) -> Result<(), Error<B::Error>> {
        self.begin_privileged()?;
        self.mode = Mode::User;
        Ok(())
    }

    /// Privileged. Returns to the interrupted tenant `id`, all of whose private registers must be
    /// in place, and revokes the key that they were saved under.
    ///
    /// # Errors
    /// [`Error::StaleId`], [`Error::NotInterrupted`] or [`Error::IncompleteContext`].
    pub fn resume(&mut self, id: XomId) -> Result<(), Error<B::Error>> {
        self.begin_privileged()?;
        if self.registers.owned_by(id) != self.interrupt(id)?.private {
            return Err(Error::IncompleteContext);
        }
        self.entry(id)?.interrupts.pop();
        self.mode = Mode::Xom(id);
        Ok(())
    }

    /// From user mode, enters the compartment of `id` with no private register.
    ///
    /// If the tenant is interrupted, this starts its [signal handler](Self::handler), unless that
    /// is interrupted too. No register key is given out.
    ///
    /// # Errors
    /// [`Error::StaleId`] or [`Error::HandlerRunning`].
    pub fn xentr(&mut self, id: XomId) -> Result<(), Error<B::Error>> {
        self.require(self.mode == Mode::User)?;
        self.begin()?;
        if self.entry(id)?.interrupts.len() > 1 {
            return Err(Error::HandlerRunning);
        }
        // A register that stayed in place would outlive the handler's change to it.
        self.registers.clear(id);
        self.mode = Mode::Xom(id);
        Ok(())
    }

    /// The value of a register of the NULL compartment, as an operand. It takes no time.
    ///
    /// # Errors
    /// [`Error::ForeignRegister`] if it is private.
    pub fn get(&mut self, register: Register) -> Result<u64, Error<B::Error>> {
        self.require_outside()?;
        self.registers.get(register, None)
    }

    /// Overwrites a register, whoever's it is, and tags it NULL.
    ///
    /// # Errors
    /// Only [those of any operation](Self#errors).
    pub fn set(&mut self, register: Register, value: u64) -> Result<(), Error<B::Error>> {
        self.begin_outside()?;
        self.registers.set(register, None, value)
    }

    /// Puts the tag of `register` in `tag`. That of the NULL compartment is zero.
    ///
    /// # Errors
    /// Only [those of any operation](Self#errors).
    pub fn xgetid(&mut self, register: Register, tag: Register) -> Result<(), Error<B::Error>> {
        self.begin_outside()?;
        self.registers.set(tag, None, XomId::encode(self.registers.owner(register)))
    }

    /// Encrypts and authenticates `register`, whose tag must be in `tag`, into the coprocessor's
    /// registers. One of the NULL compartment goes there as it is.
    ///
    /// # Errors
    /// [`Error::ForeignRegister`] if `tag` is private or holds another tag, and
    /// [`Error::NotInterrupted`] unless the owner is interrupted.
    pub fn xenc(&mut self, register: Register, tag: Register) -> Result<(), Error<B::Error>> {
        self.begin_outside()?;
        let owner = XomId::decode(self.registers.get(tag, None)?);
        let value = self.registers.get(register, owner)?;
        self.coprocessor = match owner {
            Some(id) => self.interrupt(id)?.seal(register, value).map_err(cipher_failed)?,
            None => [value, 0, 0, 0].map(u64::to_le_bytes).as_flattened().as_chunks().0[0],
        };
        Ok(())
    }

    /// Stores a register of the coprocessor in a line of the NULL compartment.
    ///
    /// # Errors
    /// As for [`ld`](Self::ld).
    pub fn xsave(&mut self, word: Word, address: VirtualAddress) -> Result<(), Error<B::Error>> {
        self.begin_outside()?;
        let bytes: [u8; 8] = self.coprocessor.as_chunks().0[word.0];
        self.write_as(None, self.selected()?, address, &bytes).map(drop)
    }

    /// Loads a register of the coprocessor from a line of the NULL compartment.
    ///
    /// # Errors
    /// As for [`ld`](Self::ld).
    pub fn xrstr(&mut self, word: Word, address: VirtualAddress) -> Result<(), Error<B::Error>> {
        self.begin_outside()?;
        let mut bytes = [0; 8];
        self.read_as(None, self.selected()?, address, &mut bytes)?;
        self.coprocessor.as_chunks_mut().0[word.0] = bytes;
        Ok(())
    }

    /// Verifies and decrypts the coprocessor's registers into `register`, for the owner in `tag`.
    /// They must hold what was saved of that register since that owner's latest interrupt.
    ///
    /// # Errors
    /// [`Error::ForgedRegister`] if they hold anything else, [`Error::ForeignRegister`] if `tag` is
    /// private, and [`Error::StaleId`] or [`Error::NotInterrupted`] unless the owner is
    /// interrupted.
    pub fn xdec(&mut self, register: Register, tag: Register) -> Result<(), Error<B::Error>> {
        self.begin_outside()?;
        let (owner, saved) = (XomId::decode(self.registers.get(tag, None)?), self.coprocessor);
        let value = match owner {
            Some(id) => self.open(id, register, &saved)?,
            None => u64::from_le_bytes(saved.as_chunks().0[0]),
        };
        self.registers.set(register, owner, value)
    }

    /// Verifies a saved register of `id`. A failure ends the tenant, unless it comes from
    /// unprivileged code, which could then end any tenant that it liked.
    pub(super) fn open(
        &mut self,
        id: XomId,
        register: Register,
        saved: &Saved,
    ) -> Result<u64, Error<B::Error>> {
        let value = self.interrupt(id)?.open(register, saved).map_err(cipher_failed)?;
        if value.is_none() && self.mode != Mode::User {
            self.invalidate(id)?;
            if self.mode == Mode::Xom(id) {
                self.mode = Mode::User;
            }
        }
        value.ok_or(Error::ForgedRegister(register))
    }

    fn next_register_key(&mut self) -> Keys {
        let (source, drawn) = &mut self.register_keys;
        #[cfg(test)]
        if !self.revokes {
            return source.clone();
        }
        *drawn += 1;
        source.family(drawn.to_le_bytes())
    }
}
