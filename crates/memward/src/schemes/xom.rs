//! XOM's memory (Lie et al.): direct encryption, and a MAC that binds the address.

use memward_mac::{CbcMac, LineMac, TagLen};

use super::direct::Direct;
use super::pair::{Checker, Pair, Storage, Verdict};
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

fn build(setup: &mut Setup) -> Result<Pair<Direct, AddressTags>, ConfigError> {
    let (checker, storage) = AddressTags::new(setup, &TAGS)?;
    Ok(Pair::new(Direct::without_vectors(setup)?, checker, storage))
}

/// A CBC-MAC of each line's number and ciphertext.
pub(super) struct AddressTags {
    mac: CbcMac,
    region: Region,
    len: TagLen,
    blocks: usize,
}

impl AddressTags {
    pub(super) fn new(
        setup: &mut Setup,
        settings: &TagSettings,
    ) -> Result<(Self, Storage), ConfigError> {
        let (lines, region, len) = settings.lay_out(setup)?;
        let mac = CbcMac::new(setup.keys.cipher("line tag")?, setup.line.bytes());
        Ok((Self { mac, region, len, blocks: setup.line.blocks() }, Storage::over(lines)))
    }

    /// The tag, and when it is ready. The address is known at `at`.
    fn tag<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        line: Line,
        sealed: &[u8],
        arrival: Arrival<T>,
        at: T,
    ) -> Result<(Block, T), Fault> {
        let tag = self.mac.tag(Nonce::new(Version::UNWRITTEN, line.0), sealed)?;
        let header = bus.aes(Blocks::Parallel(1), at);
        Ok((tag, bus.aes_on_arrival(Blocks::Chained(self.blocks), arrival.and(header))))
    }
}

impl Checker for AddressTags {
    fn verify<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        _: &mut Cache,
        line: Line,
        sealed: &[u8],
        arrival: Arrival<T>,
        at: T,
    ) -> Result<Verdict<T>, Fault> {
        let stored = &mut Block::default()[..self.len.bytes()];
        let fetched = bus.read(&self.region, line.0, stored, at)?.last;
        let (tag, computed) = self.tag(bus, line, sealed, arrival, at)?;
        // Zeroing a line and its tag replays the state before the first write.
        let written = stored.iter().chain(sealed).any(|&byte| byte != 0);
        if written && !self.len.matches(&tag, stored) {
            return Err(Fault::Tampered(Evidence::Line(line)));
        }
        Ok(Verdict { written, at: computed.max(fetched) })
    }

    fn vouch<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        _: &mut Cache,
        line: Line,
        sealed: &[u8],
        at: T,
    ) -> Result<(), Fault> {
        let (tag, computed) = self.tag(bus, line, sealed, Arrival::at(at), at)?;
        bus.write(&self.region, line.0, self.len.truncate(&tag), computed).map(drop)
    }

    fn heap_size(&self) -> usize {
        self.mac.heap_size()
    }
}
