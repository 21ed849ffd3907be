//! XOM's memory (Lie et al.): direct encryption, and a MAC that binds the address.

use memward_mac::CbcMac;

use super::address_tags::AddressTags;
use super::direct::Direct;
use super::pair::Pair;
use super::shared::TagSettings;
use crate::ConfigError;
use crate::scheme::*;

/// CBC and a tag for each line, both bound to its address and to nothing else. It accepts a
/// replayed line, and shows when a line returns to an earlier value.
pub static XOM: Entry = Entry::new("xom", "Direct encryption and an address-bound MAC", &build)
    .with_protection(Protection::new(Secrecy::Full, Detection::Caught, Detection::Missed))
    .with_settings(&[TAGS.len, TAGS.placement]);

const TAGS: TagSettings =
    TagSettings::new(("xom.tag", 16), ("xom.tag_placement", Placement::Inline));

fn build(setup: &mut Setup) -> Result<Pair<Direct, AddressTags<CbcMac>>, ConfigError> {
    let mac = CbcMac::new(setup.keys.cipher("line tag")?, setup.line.bytes());
    let (checker, storage) = AddressTags::new(setup, &TAGS, mac)?;
    Ok(Pair::new(Direct::without_vectors(setup)?, checker, storage))
}
