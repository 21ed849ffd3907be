//! Tree-less AES-XTS, as in confidential virtual machines.

use memward_encrypt::Xts;
use memward_mac::Pmac;

use super::address_tags::AddressTags;
use super::pair::{Arrivals, LineCipher, Pair, Stamped, Storage, Unchecked};
use super::shared::TagSettings;
use crate::ConfigError;
use crate::scheme::*;

/// AES-XTS with the line's number as its tweak. It stores no metadata, detects nothing, and shows
/// when a block returns to an earlier value.
pub static XTS: Entry = Entry::new("xts", "AES-XTS with no metadata", &alone)
    .with_protection(Protection::new(Secrecy::Full, Detection::Missed, Detection::Missed));

/// [`XTS`], and an address-bound tag in the ECC lanes. It accepts a replayed line.
pub static XTS_MAC: Entry = Entry::new("xts+mac", "AES-XTS and a tag in the ECC lanes", &tagged)
    .with_protection(Protection::new(Secrecy::Full, Detection::Caught, Detection::Missed))
    .with_settings(&[TAGS.len, TAGS.placement]);

const TAGS: TagSettings =
    TagSettings::new(("xts.tag", 8), ("xts.tag_placement", Placement::Sideband));

fn alone(setup: &mut Setup) -> Result<Pair<Xts, Unchecked>, ConfigError> {
    Ok(Pair::new(cipher(setup)?, Unchecked, Storage::new(setup)?))
}

fn tagged(setup: &mut Setup) -> Result<Pair<Xts, AddressTags<Pmac>>, ConfigError> {
    let mac = Pmac::new(setup.keys.cipher("line tag")?, setup.line.bytes())?;
    let (checker, storage) = AddressTags::new(setup, &TAGS, mac)?;
    Ok(Pair::new(cipher(setup)?, checker, storage))
}

fn cipher(setup: &Setup) -> Result<Xts, ConfigError> {
    Ok(Xts::new(setup.keys.cipher("xts line")?, setup.keys.cipher("xts tweak")?))
}

impl LineCipher for Xts {
    fn seal<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        id: Stamped,
        plain: &[u8],
        into: &mut [u8],
        at: T,
    ) -> Result<T, Fault> {
        into.copy_from_slice(plain);
        self.encrypt(id.line, into)?;
        Ok(meter(bus, into.len(), Arrival::at(at), at))
    }

    fn open<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        id: Stamped,
        sealed: &[u8],
        into: &mut [u8],
        arrivals: Arrivals<T>,
    ) -> Result<T, Fault> {
        into.copy_from_slice(sealed);
        self.decrypt(id.line, into)?;
        // With no metadata, only the ciphertext can say that a line is unwritten.
        if sealed.iter().all(|&byte| byte == 0) {
            into.fill(0);
        }
        Ok(meter(bus, into.len(), arrivals.line, arrivals.stamp))
    }

    fn heap_size(&self) -> usize {
        Xts::heap_size(self)
    }
}

/// The tweak needs only the address, known at `at`, and every block needs the tweak.
fn meter<T: Time>(bus: &mut Bus<T>, len: usize, input: Arrival<T>, at: T) -> T {
    let tweak = bus.aes(Blocks::Parallel(1), at);
    bus.aes_on_arrival(Blocks::Parallel(len / size_of::<Block>()), input.and(tweak))
}
