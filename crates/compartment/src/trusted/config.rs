//! The shape of a machine.

use core::fmt;

use memward::scheme::Layout;
use memward::{ConfigError, Policy};

use super::{XomId, lines};

/// The bytes in a page: the unit of paging, and of what a fork copies.
pub const PAGE_LEN: usize = 4096;

/// How tenants' lines are protected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scheme {
    /// Counter mode and line tags, under one counter tree over all address spaces.
    #[default]
    CounterTree,
    /// The paper's: direct encryption and an address-bound MAC. It accepts a replayed line, and
    /// shows when a line returns to an earlier value.
    Xom,
}

impl Scheme {
    /// Each of them, the default first.
    pub const ALL: &[Self] = &[Self::CounterTree, Self::Xom];

    /// Its name on the command line and in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::CounterTree => "counter-tree",
            Self::Xom => "xom",
        }
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The address spaces, key tables and caches of a [`Processor`](crate::Processor).
///
/// Nothing is checked until the configuration is used.
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    memory: memward::Config,
    pub(super) space_size: u64,
    pub(super) spaces: u64,
    pub(super) compartment_keys: usize,
    pub(super) register_keys: usize,
}

impl Config {
    /// A machine that can make `spaces` address spaces in its life, each of `space_size` bytes in
    /// whole pages. Together they may take up to 1 PiB, and only what is used costs anything.
    ///
    /// It has 8 compartment keys, 16 register keys, and the lines and caches of a
    /// [`memward::Config`].
    pub fn new(space_size: u64, spaces: u64) -> Self {
        let memory = memward::Config::new(space_size.saturating_mul(spaces)).scheme(&lines::TREE);
        Self { memory, space_size, spaces, compartment_keys: 8, register_keys: 16 }
    }

    /// Chooses how tenants' lines are protected.
    pub fn scheme(self, scheme: Scheme) -> Self {
        let entry = match scheme {
            Scheme::CounterTree => &lines::TREE,
            Scheme::Xom => &lines::XOM,
        };
        Self { memory: self.memory.scheme(entry), ..self }
    }

    /// Sets the size of the compartment key table, from 1 to 65,536.
    pub fn compartment_keys(self, entries: usize) -> Self {
        Self { compartment_keys: entries, ..self }
    }

    /// Sets the size of the register key table, from 1 to 65,536.
    pub fn register_keys(self, entries: usize) -> Self {
        Self { register_keys: entries, ..self }
    }

    /// As [`memward::Config::line`].
    pub fn line(self, bytes: usize) -> Self {
        Self { memory: self.memory.line(bytes), ..self }
    }

    /// As [`memward::Config::cache`].
    pub fn cache(self, bytes: usize) -> Self {
        Self { memory: self.memory.cache(bytes), ..self }
    }

    /// As [`memward::Config::ways`].
    pub fn ways(self, ways: usize) -> Self {
        Self { memory: self.memory.ways(ways), ..self }
    }

    /// As [`memward::Config::policy`].
    pub fn policy(self, policy: Policy) -> Self {
        Self { memory: self.memory.policy(policy), ..self }
    }

    /// As [`memward::Config::counter_cache`]. [`Scheme::Xom`] has no counters.
    pub fn counter_cache(self, bytes: usize) -> Self {
        Self { memory: self.memory.counter_cache(bytes), ..self }
    }

    /// Where things will lie in the backend: the lines of every address space end to end, then
    /// their tags, then the tree. Its size is that of the backend.
    ///
    /// # Errors
    /// If the configuration cannot be served.
    pub fn layout(&self) -> Result<Layout, ConfigError> {
        self.memory()?.layout()
    }

    pub(super) fn memory(&self) -> Result<&memward::Config, ConfigError> {
        let size = self.space_size;
        if size == 0 || !size.is_multiple_of(PAGE_LEN as u64) {
            let reason = format_args!("{size} is not one or more whole pages of {PAGE_LEN} bytes");
            return Err(ConfigError::new("space_size", reason));
        }
        let most = memward::Config::MAX_SIZE / size;
        if !(1..=most).contains(&self.spaces) {
            let reason = format_args!("{} of {size} bytes is not from 1 to {most}", self.spaces);
            return Err(ConfigError::new("spaces", reason));
        }
        let tables =
            [("compartment_keys", self.compartment_keys), ("register_keys", self.register_keys)];
        for (key, entries) in tables {
            if !(1..=1 << XomId::INDEX_BITS).contains(&entries) {
                return Err(ConfigError::new(
                    key,
                    format_args!("{entries} is not from 1 to 65,536"),
                ));
            }
        }
        Ok(&self.memory)
    }
}
