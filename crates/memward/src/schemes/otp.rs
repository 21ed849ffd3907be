//! One-time pads from time stamps (Suh et al., Figures 5 and 6).

use memward_core::{Stamp, Stamps};
use memward_encrypt::Pads;

use super::pair::{Arrivals, LineCipher, Pair, Stamped, Storage, Unchecked};
use super::shared::{STAMP_BUFFER, STAMP_GROUP, stamp_format};
use crate::ConfigError;
use crate::scheme::*;

/// Counter mode, with pads made from the line's address and a stored time stamp. It detects
/// nothing. When the stamps run out, every line is moved to a new key.
pub static OTP: Entry = Entry::new("otp", "Counter-mode pads from time stamps", &build)
    .with_protection(Protection::new(Secrecy::FromObserver, Detection::Missed, Detection::Missed))
    .with_settings(&[STAMP_BITS, STAMP_BUFFER, STAMP_GROUP])
    .with_events(&["rekeys"]);

pub(super) const STAMP_BITS: Setting = Setting::number(
    "otp.stamp_bits",
    32,
    2..=64,
    "Width of the time stamps that pads are made from",
);

fn build(setup: &mut Setup) -> Result<Pair<Otp, Unchecked>, ConfigError> {
    let (cipher, storage) = Otp::new(setup)?;
    Ok(Pair::new(cipher, Unchecked, storage))
}

/// The stamp of every line after a rekeying. Their addresses keep their pads apart.
const REKEYED: Stamp = Stamp(1);

pub(super) struct Otp {
    pads: Pads,
    keys: Keys,
    line: LineSize,
    /// The last stamp given out. It is trusted: a stored stamp never decides the next.
    timer: Stamp,
    max: Stamp,
}

impl Otp {
    pub(super) fn new(setup: &mut Setup) -> Result<(Self, Storage), ConfigError> {
        let (storage, format) =
            (Storage::new(setup)?, stamp_format(setup, setup.number(&STAMP_BITS)));
        let stamps = Stamps::new(&mut setup.layout, setup.lines, format)?;
        let keys = setup.keys.family("otp epoch");
        let pads = Pads::new(keys.cipher("line pad")?, setup.line);
        let cipher = Self { pads, keys, line: setup.line, timer: Stamp(0), max: stamps.max() };
        Ok((cipher, storage.with_stamps(stamps)))
    }

    /// Applies the pads, and returns when they are ready.
    fn apply<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        id: Stamped,
        from: &[u8],
        into: &mut [u8],
        at: T,
    ) -> Result<T, Fault> {
        self.pads.apply(self.pads.nonce(id.line, Version::new(id.stamp.0)), from, into)?;
        Ok(bus.aes(Blocks::Parallel(self.line.blocks()), at))
    }
}

impl LineCipher for Otp {
    fn next_stamp(&mut self) -> Option<Stamp> {
        (self.timer < self.max).then(|| {
            self.timer.0 += 1;
            self.timer
        })
    }

    fn successor(&self) -> Result<(Self, Stamp), Fault> {
        let keys = self.keys.family("otp epoch");
        let pads = Pads::new(keys.cipher("line pad")?, self.line);
        Ok((Self { pads, keys, timer: REKEYED, ..*self }, REKEYED))
    }

    fn seal<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        id: Stamped,
        plain: &[u8],
        into: &mut [u8],
        at: T,
    ) -> Result<T, Fault> {
        let pads = self.apply(bus, id, plain, into, at)?;
        Ok(bus.xor(pads))
    }

    fn open<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        id: Stamped,
        sealed: &[u8],
        into: &mut [u8],
        arrivals: Arrivals<T>,
    ) -> Result<T, Fault> {
        let pads = self.apply(bus, id, sealed, into, arrivals.stamp)?;
        Ok(bus.xor(pads.max(arrivals.line.last)))
    }

    fn heap_size(&self) -> usize {
        self.pads.heap_size() + size_of::<[u8; 32]>()
    }
}
