//! The checker of `xom` and `xts+mac`: a tag that binds a line's address and no version.

use memward_mac::{CbcMac, LineMac, Pmac, TagLen};

use super::pair::{Checker, Storage, Verdict};
use super::shared::TagSettings;
use crate::ConfigError;
use crate::scheme::*;

/// A MAC that can say how its blocks wait for each other.
pub(super) trait TimedMac: LineMac + Send + 'static {
    /// Meters one tag, and returns when it is ready. The header is known at `at`.
    fn meter<T: Time>(bus: &mut Bus<T>, blocks: usize, body: Arrival<T>, at: T) -> T;
}

impl TimedMac for CbcMac {
    fn meter<T: Time>(bus: &mut Bus<T>, blocks: usize, body: Arrival<T>, at: T) -> T {
        let header = bus.aes(Blocks::Parallel(1), at);
        bus.aes_on_arrival(Blocks::Chained(blocks), body.and(header))
    }
}

impl TimedMac for Pmac {
    fn meter<T: Time>(bus: &mut Bus<T>, blocks: usize, body: Arrival<T>, at: T) -> T {
        let summed = bus.aes_on_arrival(Blocks::Parallel(blocks), body);
        bus.aes(Blocks::Parallel(1), summed.max(at))
    }
}

/// A MAC of each line's number and ciphertext.
pub(super) struct AddressTags<M> {
    mac: M,
    region: Region,
    len: TagLen,
    blocks: usize,
}

impl<M: TimedMac> AddressTags<M> {
    pub(super) fn new(
        setup: &mut Setup,
        settings: &TagSettings,
        mac: M,
    ) -> Result<(Self, Storage), ConfigError> {
        let (lines, region, len) = settings.lay_out(setup)?;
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
        Ok((tag, M::meter(bus, self.blocks, arrival, at)))
    }
}

impl<M: TimedMac> Checker for AddressTags<M> {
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
