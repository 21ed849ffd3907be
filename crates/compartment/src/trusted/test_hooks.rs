//! What only the crate's own tests may do to a processor.

use core::hash::{Hash, Hasher};

use memward::Backend;

use super::{Processor, Register};

impl<B: Backend> Processor<B> {
    /// Saves every context under one register key.
    pub(crate) fn remove_revocation(&mut self) {
        self.revokes = false;
    }

    /// Hashes what is on chip, but for the clock, the node cache and the order of replacement.
    pub(crate) fn hash_state(&mut self, state: &mut impl Hasher) {
        (self.mode, self.coprocessor, self.selected, self.allocations).hash(state);
        (&self.compartments, &self.spaces, self.register_keys.1).hash(state);
        for register in Register::GENERAL.into_iter().chain([Register::SCRATCH]) {
            let owner = self.registers.owner(register);
            (owner, self.registers.get::<()>(register, owner).ok()).hash(state);
        }
        for entry in self.entries.iter_mut().flatten() {
            (entry.id, entry.slot, entry.space, entry.interrupts.len()).hash(state);
            for interrupt in &mut entry.interrupts {
                // A sealed value stands for the interrupt's key and that register's version.
                for register in Register::GENERAL {
                    interrupt.holds(register).then(|| interrupt.seal(register, 0).ok()).hash(state);
                }
            }
        }
        let running = self.with_lines(|_, _, cache| {
            for slot in cache.directory().slots() {
                let (line, tags) = (cache.directory().key(slot), cache.state(slot));
                line.map(|line| (line, tags.dirty, tags.word, cache.bytes(slot))).hash(state);
            }
            Ok(())
        });
        running.is_ok().hash(state);
    }
}
