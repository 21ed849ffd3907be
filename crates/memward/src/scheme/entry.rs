//! A scheme's name, constructor, settings and claims.

use alloc::vec::Vec;
use core::fmt;

use memward_core::ConfigError;

use super::{Constructor, Protection, Setting};

/// A scheme as users choose it. Declare it as a `static`; a program links only those it names.
pub struct Entry {
    name: &'static str,
    summary: &'static str,
    pub(super) constructor: &'static dyn Constructor,
    protection: Protection,
    settings: &'static [Setting],
    events: &'static [&'static str],
}

impl Entry {
    /// A scheme that claims no protection and has no settings. `constructor` refers to a function
    /// `fn(&mut Setup) -> Result<S, ConfigError>`, where `S` is a [`Scheme`](super::Scheme).
    pub const fn new(
        name: &'static str,
        summary: &'static str,
        constructor: &'static dyn Constructor,
    ) -> Self {
        Self {
            name,
            summary,
            constructor,
            protection: Protection::NONE,
            settings: &[],
            events: &[],
        }
    }

    /// Says what the scheme protects against. The attack suite holds it to that.
    #[must_use]
    pub const fn with_protection(self, protection: Protection) -> Self {
        Self { protection, ..self }
    }

    /// Lists the settings that its constructor reads.
    #[must_use]
    pub const fn with_settings(self, settings: &'static [Setting]) -> Self {
        Self { settings, ..self }
    }

    /// Lists the events that it [counts](super::Bus::count), so that they are reported even at zero.
    #[must_use]
    pub const fn with_events(self, events: &'static [&'static str]) -> Self {
        Self { events, ..self }
    }

    /// Its name on the command line and in reports.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// What it is, in a line.
    pub const fn summary(&self) -> &'static str {
        self.summary
    }

    /// What it claims to protect against.
    pub const fn protection(&self) -> Protection {
        self.protection
    }

    /// Its settings. Related schemes may share some.
    pub const fn settings(&self) -> &'static [Setting] {
        self.settings
    }

    /// The names of the events that it counts.
    pub const fn events(&self) -> &'static [&'static str] {
        self.events
    }

    /// Its setting called `key`.
    ///
    /// # Errors
    /// If it has none of that name.
    pub fn setting(&self, key: &str) -> Result<&'static Setting, ConfigError> {
        self.settings.iter().find(|setting| setting.key() == key).ok_or_else(|| {
            let known: Vec<_> = self.settings.iter().map(Setting::key).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            ConfigError::new(key, format_args!("not a setting of {}, which has {known}", self.name))
        })
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Entry").field(&self.name).finish()
    }
}
