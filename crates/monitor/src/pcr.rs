//! The registers of a micro-TPM.

use alloc::vec;
use alloc::vec::Vec;

use crate::wire::Reader;
use crate::{Digest, Measurement, Rejection};

/// One of the eight registers (micro-PCRs) of a module. The stored formats fix their number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the registers after the first are all alike")]
pub enum Pcr {
    /// Starts at the [`pcr_value`](Measurement::pcr_value) of the module. The rest start at zero.
    R0,
    R1,
    R2,
    R3,
    R4,
    R5,
    R6,
    R7,
}

impl Pcr {
    /// All of them, in order.
    pub const ALL: [Self; 8] =
        [Self::R0, Self::R1, Self::R2, Self::R3, Self::R4, Self::R5, Self::R6, Self::R7];
}

/// Values for some of the registers: what a blob is sealed to, or what a quote says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PcrValues([Option<Digest>; 8]);

impl PcrValues {
    /// A value for none of them.
    pub const fn new() -> Self {
        Self([None; 8])
    }

    /// The same, with `value` for `pcr`.
    #[must_use]
    pub const fn with(mut self, pcr: Pcr, value: Digest) -> Self {
        self.0[pcr as usize] = Some(value);
        self
    }

    /// The value for `pcr`, if it has one.
    pub const fn get(&self, pcr: Pcr) -> Option<Digest> {
        self.0[pcr as usize]
    }

    /// A mask of the registers that have a value, then those values in order.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut bytes = vec![0];
        for pcr in Pcr::ALL {
            if let Some(value) = self.get(pcr) {
                bytes[0] |= 1 << pcr as u8;
                bytes.extend(value.0);
            }
        }
        bytes
    }

    pub(crate) fn decode(fields: &mut Reader) -> Result<Self, Rejection> {
        let [mask] = fields.array()?;
        let mut selected = Pcr::ALL.into_iter().filter(|&pcr| mask & (1 << pcr as u8) != 0);
        selected.try_fold(Self::new(), |values, pcr| Ok(values.with(pcr, fields.digest()?)))
    }
}

/// The registers of one module.
#[derive(Clone, Copy)]
pub(crate) struct Bank([Digest; 8]);

impl Bank {
    pub(crate) fn new(module: Measurement) -> Self {
        let mut bank = Self([Digest::ZERO; 8]);
        bank.extend(Pcr::R0, module.0);
        bank
    }

    pub(crate) fn read(&self, pcr: Pcr) -> Digest {
        self.0[pcr as usize]
    }

    pub(crate) fn extend(&mut self, pcr: Pcr, digest: Digest) {
        self.0[pcr as usize] = self.read(pcr).extended(digest);
    }

    /// Completes `values` with register 0. It is the only one that another module cannot imitate,
    /// so no blob or quote goes without it.
    pub(crate) fn anchor(&self, values: PcrValues) -> PcrValues {
        values.with(Pcr::R0, values.get(Pcr::R0).unwrap_or(self.read(Pcr::R0)))
    }

    pub(crate) fn select(&self, pcrs: &[Pcr]) -> PcrValues {
        pcrs.iter().fold(PcrValues::new(), |values, &pcr| values.with(pcr, self.read(pcr)))
    }

    pub(crate) fn holds(&self, values: &PcrValues) -> bool {
        Pcr::ALL.into_iter().all(|pcr| values.get(pcr).is_none_or(|value| value == self.read(pcr)))
    }
}
