//! A tenant's own code for leaving its compartment and coming back (sections 5.5 and 5.6).

use memward::Backend;
use memward::scheme::Meter;

use crate::{Error, Inside, Register, Space, VirtualAddress};

/// A save area is a word with a bit for each saved register, and then the registers. This bit of
/// that word says that a call is under way.
const CALLING: u64 = 1 << 63;

#[expect(clippy::missing_errors_doc, reason = "given on the type, and in each description")]
impl<B: Backend, M: Meter> Inside<'_, B, M> {
    /// Leaves the compartment to call unprotected code, which sees only `arguments` (Figure 3).
    ///
    /// The private registers wait in 264 bytes of private memory at `save_area`. That address
    /// must be a constant of the program, never a value that comes back from outside.
    pub fn call_out(
        mut self,
        save_area: VirtualAddress,
        arguments: &[Register],
    ) -> Result<(), Error<B::Error>> {
        self.save(save_area)?;
        arguments.iter().try_for_each(|&argument| self.xmvtn(argument))?;
        self.xexit()
    }

    /// Like a [`call_out`](Self::call_out), and leaves a copy of the tenant in the blank space
    /// `child`. Both [`come_back`](Self::come_back) from it.
    pub fn fork(mut self, save_area: VirtualAddress, child: Space) -> Result<(), Error<B::Error>> {
        self.save(save_area)?;
        self.copy_space(child)?;
        self.xexit()
    }

    /// Ends a call, or fails with [`Error::NoCall`]. Takes `results` from outside, to be checked
    /// like any input, and all else that was private, the stack pointer too, from `save_area`.
    pub fn come_back(
        &mut self,
        save_area: VirtualAddress,
        results: &[Register],
    ) -> Result<(), Error<B::Error>> {
        let mut saved = [0; 8];
        self.read(save_area, &mut saved)?;
        let saved = u64::from_le_bytes(saved);
        if saved & CALLING == 0 {
            return Err(Error::NoCall);
        }
        for register in Register::ALL {
            match results.contains(&register) {
                true if !self.owns(register) => self.xmvfn(register)?,
                false if saved & bit(register) != 0 => {
                    self.xld(register, place(save_area, register))?;
                }
                _ => {}
            }
        }
        self.write(save_area, &[0; 8]).map(drop)
    }

    fn save(&mut self, save_area: VirtualAddress) -> Result<(), Error<B::Error>> {
        let mut saved = CALLING;
        for register in Register::ALL {
            if self.owns(register) {
                self.xsd(register, place(save_area, register))?;
                saved |= bit(register);
            }
        }
        self.write(save_area, &saved.to_le_bytes()).map(drop)
    }
}

fn bit(register: Register) -> u64 {
    1 << register.number()
}

fn place(save_area: VirtualAddress, register: Register) -> VirtualAddress {
    save_area + 8 * (1 + register.number() as u64)
}
