//! The built-in schemes, for [`Config::scheme`](crate::Config::scheme).

mod plain;

pub use plain::PLAIN;

use crate::scheme::Entry;

/// In the order of reports.
pub(crate) static ALL: &[&Entry] = &[
    // The baseline.
    &PLAIN,
];
