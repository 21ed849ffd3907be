//! Putting a module together.

use alloc::vec::Vec;

use crate::firmware::{INSTRUCTION_LEN, instruction};
use crate::{GuestAddress, Layout, Measurement, Routine, Span};

/// A module before it is loaded: its author builds it, an application loads it, and a verifier
/// measures it.
///
/// Its public section holds the constants first, then 32 bytes for each routine in the order in
/// which they were added.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Image {
    constants: Vec<u8>,
    code: Vec<u8>,
    entries: Vec<u64>,
    return_entry: Option<u64>,
    secret_len: u64,
    closed: bool,
}

impl Image {
    /// A module with no code yet, and a secret section of `secret_len` bytes.
    pub fn new(secret_len: u64) -> Self {
        let (constants, code, entries) = Default::default();
        Self { constants, code, entries, return_entry: None, secret_len, closed: false }
    }

    /// Adds constants.
    pub fn constants(mut self, bytes: &[u8]) -> Self {
        self.constants.extend(bytes);
        self
    }

    /// Adds a routine that other code may jump to.
    pub fn entry(mut self, routine: Routine) -> Self {
        self.entries.push(self.code.len() as u64);
        self.internal(routine)
    }

    /// Adds a routine that only the module itself may jump to.
    pub fn internal(mut self, routine: Routine) -> Self {
        self.code.extend(instruction(routine.name()).0);
        self
    }

    /// Adds the routine that the reply to each of its calls passes through, which is usually
    /// [`Routine::RESUME`].
    pub fn return_entry(mut self, routine: Routine) -> Self {
        self.return_entry = Some(self.code.len() as u64);
        self.internal(routine)
    }

    /// Makes the module [closed](Layout::closed).
    pub fn closed(self) -> Self {
        Self { closed: true, ..self }
    }

    /// The bytes to load.
    pub fn public_section(&self) -> Vec<u8> {
        [&self.constants[..], &self.code].concat()
    }

    /// Its layout with the public section at `at`, and the secret section straight after it.
    pub fn layout(&self, at: GuestAddress) -> Layout {
        let public = Span::new(at, (self.constants.len() + self.code.len()) as u64);
        let code = at + self.constants.len() as u64;
        Layout {
            public,
            secret: Span::new(public.end(), self.secret_len),
            entries: self.entries.iter().map(|&offset| code + offset).collect(),
            return_entry: self.return_entry.map(|offset| code + offset),
            closed: self.closed,
        }
    }

    /// Where `routine` lies if the public section is at `at`.
    pub fn address_of(&self, routine: Routine, at: GuestAddress) -> Option<GuestAddress> {
        let wanted = instruction(routine.name()).0;
        let index = self.code.chunks(wanted.len()).position(|code| code == wanted)?;
        Some(at + self.constants.len() as u64 + index as u64 * INSTRUCTION_LEN)
    }

    /// What the monitor will measure, wherever the module is loaded.
    pub fn measurement(&self) -> Measurement {
        let mut measuring = self.layout(GuestAddress(0)).measure();
        measuring.update(&self.public_section());
        measuring.finish()
    }
}
