//! Encrypt-then-MAC for the lines of one compartment.

use memward::scheme::*;
use memward_encrypt::{Cbc, Pads};
use memward_mac::{CbcMac, LineMac, Pmac, TagLen};

/// A line's number takes in its address space, so no two spaces share a pad, an IV or a tag.
pub(super) struct LineCipher {
    mode: Mode,
    blocks: usize,
}

enum Mode {
    Counter(Pads, Pmac),
    Direct(Cbc, CbcMac),
}

/// A line and its tag, as they were read.
pub(super) struct Sealed<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) tag: Block,
}

impl LineCipher {
    pub(super) fn counter_mode(keys: &Keys, line: LineSize) -> Result<Self, Fault> {
        let mac = Pmac::new(keys.cipher("line tag")?, line.bytes())?;
        let mode = Mode::Counter(Pads::new(keys.cipher("line pad")?, line), mac);
        Ok(Self { mode, blocks: line.blocks() })
    }

    /// For lines that have no version.
    pub(super) fn direct(keys: &Keys, line: LineSize) -> Result<Self, Fault> {
        let cbc = Cbc::new(keys.cipher("cbc line")?, keys.cipher("cbc iv")?, line);
        let mode = Mode::Direct(cbc, CbcMac::new(keys.cipher("line tag")?, line.bytes()));
        Ok(Self { mode, blocks: line.blocks() })
    }

    /// Encrypts `plain` into `into`, and returns the tag.
    pub(super) fn seal(
        &mut self,
        line: Line,
        version: Version,
        plain: &[u8],
        into: &mut [u8],
    ) -> Result<Block, Fault> {
        let nonce = self.nonce(line, version);
        match &mut self.mode {
            Mode::Counter(pads, _) => pads.apply(nonce, plain, into)?,
            Mode::Direct(cbc, _) => {
                into.copy_from_slice(plain);
                cbc.encrypt(nonce, into)?;
            }
        }
        self.tag(nonce, into)
    }

    /// Verifies `sealed`, and only then decrypts it into `into`.
    pub(super) fn open(
        &mut self,
        line: Line,
        version: Version,
        sealed: Sealed,
        into: &mut [u8],
    ) -> Result<(), Fault> {
        let written = match self.mode {
            Mode::Counter(..) => version.is_written(),
            // Zeroing a line and its tag replays the state before the first write.
            Mode::Direct(..) => sealed.bytes.iter().chain(&sealed.tag).any(|&byte| byte != 0),
        };
        if !written {
            into.fill(0);
            return Ok(());
        }
        let nonce = self.nonce(line, version);
        if !TagLen::FULL.matches(&self.tag(nonce, sealed.bytes)?, &sealed.tag) {
            return Err(Fault::Tampered(Evidence::Line(line)));
        }
        Ok(match &mut self.mode {
            Mode::Counter(pads, _) => pads.apply(nonce, sealed.bytes, into),
            Mode::Direct(cbc, _) => {
                into.copy_from_slice(sealed.bytes);
                cbc.decrypt(nonce, into)
            }
        }?)
    }

    /// When a line whose nonce is known at `nonce` is encrypted, and when it is tagged.
    pub(super) fn meter_seal<T: Time>(&self, bus: &mut Bus<T>, nonce: T) -> (T, T) {
        let encrypted = match self.mode {
            Mode::Counter(..) => {
                let pads = bus.aes(Blocks::Parallel(self.blocks), nonce);
                bus.xor(pads)
            }
            Mode::Direct(..) => bus.aes(Blocks::Chained(1 + self.blocks), nonce),
        };
        (encrypted, self.meter_tag(bus, Arrival::at(encrypted), nonce))
    }

    /// When a line that comes in at `line` is decrypted, and when its tag is computed.
    pub(super) fn meter_open<T: Time>(
        &self,
        bus: &mut Bus<T>,
        line: Arrival<T>,
        nonce: T,
    ) -> Ready<T> {
        let usable = match self.mode {
            Mode::Counter(..) => {
                let pads = bus.aes(Blocks::Parallel(self.blocks), nonce);
                bus.xor(pads.max(line.last))
            }
            Mode::Direct(..) => {
                let iv = bus.aes(Blocks::Parallel(1), nonce);
                iv.max(bus.aes_on_arrival(Blocks::Parallel(self.blocks), line))
            }
        };
        Ready::new(usable, self.meter_tag(bus, line, nonce))
    }

    fn meter_tag<T: Time>(&self, bus: &mut Bus<T>, line: Arrival<T>, nonce: T) -> T {
        match &self.mode {
            Mode::Counter(_, mac) => mac.meter(bus, 1, line, nonce),
            Mode::Direct(_, mac) => mac.meter(bus, 1, line, nonce),
        }
    }

    fn tag(&mut self, nonce: Nonce, sealed: &[u8]) -> Result<Block, Fault> {
        Ok(match &mut self.mode {
            Mode::Counter(_, mac) => mac.tag(nonce, sealed),
            Mode::Direct(_, mac) => mac.tag(nonce, sealed),
        }?)
    }

    fn nonce(&self, line: Line, version: Version) -> Nonce {
        Nonce::new(version, line.0 * self.blocks as u64)
    }
}
