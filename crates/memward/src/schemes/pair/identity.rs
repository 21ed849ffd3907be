//! The halves that do nothing.

use super::{Arrivals, Checker, LineCipher, Stamped, Verdict};
use crate::scheme::*;

/// The cipher of a scheme that keeps nothing secret.
pub(crate) struct Clear;

impl LineCipher for Clear {
    fn seal<T: Time>(
        &mut self,
        _: &mut Bus<T>,
        _: Stamped,
        plain: &[u8],
        into: &mut [u8],
        at: T,
    ) -> Result<T, Fault> {
        into.copy_from_slice(plain);
        Ok(at)
    }

    fn open<T: Time>(
        &mut self,
        _: &mut Bus<T>,
        _: Stamped,
        sealed: &[u8],
        into: &mut [u8],
        arrivals: Arrivals<T>,
    ) -> Result<T, Fault> {
        into.copy_from_slice(sealed);
        Ok(arrivals.line.last)
    }

    fn heap_size(&self) -> usize {
        0
    }
}

/// The checker of a scheme that detects nothing.
pub(crate) struct Unchecked;

impl Checker for Unchecked {
    fn verify<T: Time>(
        &mut self,
        _: &mut Bus<T>,
        _: &mut Cache,
        _: Line,
        _: &[u8],
        _: Arrival<T>,
        at: T,
    ) -> Result<Verdict<T>, Fault> {
        Ok(Verdict { written: true, at })
    }

    fn vouch<T: Time>(
        &mut self,
        _: &mut Bus<T>,
        _: &mut Cache,
        _: Line,
        _: &[u8],
        _: T,
    ) -> Result<(), Fault> {
        Ok(())
    }

    fn heap_size(&self) -> usize {
        0
    }
}
