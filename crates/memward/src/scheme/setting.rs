//! A scheme's own settings.

use alloc::string::String;
use core::fmt;
use core::ops::RangeInclusive;

use memward_core::ConfigError;

/// One setting of a scheme: its key, meaning, default and limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    key: &'static str,
    help: &'static str,
    domain: Domain,
    /// A number, a flag as 0 or 1, or the index of a choice.
    pub(super) default: u64,
}

/// The values that a setting takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Domain {
    /// A number from the first to the second, inclusive.
    Number(u64, u64),
    /// A size in bytes from the first to the second, inclusive.
    Bytes(u64, u64),
    /// True or false.
    Flag,
    /// One of these words.
    Choice(&'static [&'static str]),
}

/// The value of a setting.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Value {
    /// A number, or a size in bytes.
    Number(u64),
    /// True or false.
    Flag(bool),
    /// A word.
    Choice(String),
}

impl Setting {
    /// A number. By custom a key is the scheme's name, a dot and a word, as in `otp.stamp_bits`.
    ///
    /// # Panics
    /// If `default` is outside `range`.
    pub const fn number(
        key: &'static str,
        default: u64,
        range: RangeInclusive<u64>,
        help: &'static str,
    ) -> Self {
        assert!(*range.start() <= default && default <= *range.end(), "a default within the range");
        Self { key, help, domain: Domain::Number(*range.start(), *range.end()), default }
    }

    /// A size in bytes.
    ///
    /// # Panics
    /// If `default` is outside `range`.
    pub const fn bytes(
        key: &'static str,
        default: u64,
        range: RangeInclusive<u64>,
        help: &'static str,
    ) -> Self {
        let domain = Domain::Bytes(*range.start(), *range.end());
        Self { domain, ..Self::number(key, default, range, help) }
    }

    /// True or false.
    pub const fn flag(key: &'static str, default: bool, help: &'static str) -> Self {
        Self { key, help, domain: Domain::Flag, default: default as u64 }
    }

    /// One of `words`, of which the first is the default.
    ///
    /// # Panics
    /// If there is no word.
    pub const fn choice(
        key: &'static str,
        words: &'static [&'static str],
        help: &'static str,
    ) -> Self {
        assert!(!words.is_empty());
        Self { key, help, domain: Domain::Choice(words), default: 0 }
    }

    /// Its name.
    pub const fn key(&self) -> &'static str {
        self.key
    }

    /// What it means, in a line.
    pub const fn help(&self) -> &'static str {
        self.help
    }

    /// The values that it takes.
    pub const fn domain(&self) -> Domain {
        self.domain
    }

    /// Its value unless it is set.
    pub fn default_value(&self) -> Value {
        match self.domain {
            Domain::Number(..) | Domain::Bytes(..) => self.default.into(),
            Domain::Flag => (self.default != 0).into(),
            Domain::Choice(words) => words[0].into(),
        }
    }

    /// Checks that it can take `value`.
    ///
    /// # Errors
    /// If it cannot.
    pub fn check(&self, value: &Value) -> Result<(), ConfigError> {
        let refusal =
            || ConfigError::new(self.key, format_args!("`{value}` is not {}", self.domain));
        self.encode(value).map(drop).ok_or_else(refusal)
    }

    /// `value` in the form of the default.
    pub(super) fn encode(&self, value: &Value) -> Option<u64> {
        match (self.domain, value) {
            (Domain::Number(min, max) | Domain::Bytes(min, max), &Value::Number(number)) => {
                (min..=max).contains(&number).then_some(number)
            }
            (Domain::Flag, &Value::Flag(flag)) => Some(flag.into()),
            (Domain::Choice(words), Value::Choice(word)) => {
                words.iter().position(|known| known == word).map(|index| index as u64)
            }
            _ => None,
        }
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(min, max) => write!(f, "a number from {min} to {max}"),
            Self::Bytes(min, max) => write!(f, "a size from {min} to {max} bytes"),
            Self::Flag => write!(f, "true or false"),
            Self::Choice(words) => write!(f, "one of {}", words.join(", ")),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Flag(flag) => flag.fmt(f),
            Self::Choice(word) => word.fmt(f),
        }
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<&str> for Value {
    fn from(word: &str) -> Self {
        Self::Choice(word.into())
    }
}
