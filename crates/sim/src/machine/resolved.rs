//! The record of a machine that goes with each result.

use std::collections::BTreeMap;
use std::fmt;

use memward::scheme::Value;
use serde::{Deserialize, Serialize};

/// Where a scheme's keys go if they have no dot.
const LOOSE: &str = "scheme";

/// A machine's name and every value that one scheme ran with. In JSON, `l2.size` is nested.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resolved {
    name: String,
    #[serde(flatten)]
    sections: BTreeMap<String, BTreeMap<String, Scalar>>,
}

/// The value of a setting in a result.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Scalar {
    /// A number, or a size in bytes.
    Number(u64),
    /// True or false.
    Flag(bool),
    /// A word.
    Choice(String),
}

impl Resolved {
    /// The machine's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The value of `key`, unless it belongs to another scheme.
    pub fn get(&self, key: &str) -> Option<&Scalar> {
        let (section, key) = split(key);
        self.sections.get(section)?.get(key)
    }

    /// Each key and its value, in the order of the alphabet.
    pub fn iter(&self) -> impl Iterator<Item = (String, &Scalar)> {
        self.sections.iter().flat_map(|(section, values)| {
            values.iter().map(move |(key, value)| (format!("{section}.{key}"), value))
        })
    }

    /// Also records a number that is no setting of the machine or of the scheme.
    pub(crate) fn with(mut self, key: &str, number: u64) -> Self {
        let (section, key) = split(key);
        self.sections.entry(section.into()).or_default().insert(key.into(), Scalar::Number(number));
        self
    }

    pub(super) fn new<'a>(name: &str, values: impl Iterator<Item = (&'a str, Value)>) -> Self {
        let mut sections = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (key, value) in values {
            let value = match value {
                Value::Number(number) => Scalar::Number(number),
                Value::Flag(flag) => Scalar::Flag(flag),
                word => Scalar::Choice(word.to_string()),
            };
            let (section, key) = split(key);
            sections.entry(section.to_owned()).or_default().insert(key.to_owned(), value);
        }
        Self { name: name.to_owned(), sections }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Flag(flag) => flag.fmt(f),
            Self::Choice(word) => word.fmt(f),
        }
    }
}

fn split(key: &str) -> (&str, &str) {
    key.split_once('.').unwrap_or((LOOSE, key))
}
