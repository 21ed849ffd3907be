//! Schemes by name.

use alloc::vec::Vec;

use memward_core::ConfigError;

use super::Entry;
use crate::schemes;

/// The schemes that a program can choose from by name.
#[derive(Clone, Debug)]
pub struct Registry {
    entries: Vec<&'static Entry>,
}

impl Registry {
    /// All of the [`schemes`].
    pub fn builtin() -> Self {
        Self { entries: schemes::ALL.to_vec() }
    }

    /// Adds a scheme, in place of any other of the same name in either letter case.
    #[must_use]
    pub fn with(mut self, entry: &'static Entry) -> Self {
        match self.entries.iter_mut().find(|known| known.name().eq_ignore_ascii_case(entry.name()))
        {
            Some(known) => *known = entry,
            None => self.entries.push(entry),
        }
        self
    }

    /// The scheme called `name`, in either letter case.
    ///
    /// # Errors
    /// If there is none. The error lists those there are.
    pub fn get(&self, name: &str) -> Result<&'static Entry, ConfigError> {
        self.entries().find(|entry| entry.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = self.entries().map(Entry::name).collect::<Vec<_>>().join(", ");
            ConfigError::new("scheme", format_args!("`{name}` is not one of {known}"))
        })
    }

    /// Each scheme, in the order of reports.
    pub fn entries(&self) -> impl Iterator<Item = &'static Entry> + '_ {
        self.entries.iter().copied()
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::builtin()
    }
}
