//! What a pair asks of its two halves.

use memward_core::Stamp;

use super::Storage;
use crate::scheme::*;

/// Transforms a line and its stamp. It does no I/O.
pub(crate) trait LineCipher: Sized + Send + 'static {
    /// The stamp for the next write, which is never zero if stamps are stored. `None` asks for new
    /// keys.
    fn next_stamp(&mut self) -> Option<Stamp> {
        Some(Stamp(0))
    }

    /// A cipher under new keys, and a stamp that it will never give out.
    fn successor(&self) -> Result<(Self, Stamp), Fault> {
        Err(Fault::Exhausted)
    }

    fn seal<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        id: Stamped,
        plain: &[u8],
        into: &mut [u8],
        at: T,
    ) -> Result<T, Fault>;

    /// Returns when the plaintext is usable.
    fn open<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        id: Stamped,
        sealed: &[u8],
        into: &mut [u8],
        arrivals: Arrivals<T>,
    ) -> Result<T, Fault>;

    fn heap_size(&self) -> usize;
}

/// Authenticates records: a sealed line, then its stamp, if it has one, as a block.
pub(crate) trait Checker: Send + 'static {
    /// Whether it must hear of each line that enters or leaves the cache, dirty or not.
    const LOGS: bool = false;

    /// Comes before a record is read, and returns when that may start.
    fn prepare<T: Time>(
        &mut self,
        _: &mut Bus<T>,
        _: &Cache,
        _: &mut Storage,
        _: Line,
        at: T,
    ) -> Result<T, Fault> {
        Ok(at)
    }

    /// Checks the record that was asked for at `at` and arrives at `arrival`.
    fn verify<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        cache: &mut Cache,
        line: Line,
        record: &[u8],
        arrival: Arrival<T>,
        at: T,
    ) -> Result<Verdict<T>, Fault>;

    /// Vouches for the record that is now stored.
    fn vouch<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        cache: &mut Cache,
        line: Line,
        record: &[u8],
        at: T,
    ) -> Result<(), Fault>;

    /// Writes back an entry that it put in the trusted cache itself.
    fn evict<T: Time>(
        &mut self,
        _: &mut Bus<T>,
        _: &mut Cache,
        _key: u64,
        _: Slot,
        _: T,
    ) -> Result<(), Fault> {
        Ok(())
    }

    fn flush<T: Time>(&mut self, _: &mut Bus<T>, _: &mut Cache, _: T) -> Result<(), Fault> {
        Ok(())
    }

    fn forget(&mut self) {}

    fn check<T: Time>(
        &mut self,
        _: &mut Bus<T>,
        _: &Cache,
        _: &mut Storage,
        at: T,
    ) -> Result<T, Fault> {
        Ok(at)
    }

    fn next_written<T: Time>(
        &mut self,
        _: &mut Bus<T>,
        _: &mut Cache,
        storage: &Storage,
        from: Line,
        _: T,
    ) -> Result<Option<Line>, Fault> {
        Ok(storage.next_touched(from))
    }

    fn heap_size(&self) -> usize;
}

/// One version of one line.
#[derive(Clone, Copy)]
pub(crate) struct Stamped {
    pub(crate) line: Line,
    pub(crate) stamp: Stamp,
}

/// When the parts of a record arrive.
#[derive(Clone, Copy)]
pub(crate) struct Arrivals<T> {
    pub(crate) stamp: T,
    pub(crate) line: Arrival<T>,
}

/// A record that has passed its check.
pub(crate) struct Verdict<T> {
    /// If false, the line reads as zeros.
    pub(crate) written: bool,
    pub(crate) at: T,
}
