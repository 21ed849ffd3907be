//! The baseline.

use super::pair::{Clear, Pair, Storage, Unchecked};
use crate::ConfigError;
use crate::scheme::{Entry, Setup};

/// No protection: the baseline that costs are measured against.
pub static PLAIN: Entry = Entry::new("plain", "No protection: the baseline", &build);

fn build(setup: &mut Setup) -> Result<Pair<Clear, Unchecked>, ConfigError> {
    Ok(Pair::new(Clear, Unchecked, Storage::new(setup)?))
}
