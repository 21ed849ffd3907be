//! A backend that loses power, for tests.

use alloc::rc::Rc;
use alloc::vec;
use alloc::vec::Vec;
use core::cell::Cell;

use memward_core::{Address, Backend};
use rand_core::Rng;

/// The supply of one or more [`PowerCut`] backends. Clones are the same supply, within one thread.
#[derive(Clone, Debug, Default)]
pub struct Power(Rc<Cell<Supply>>);

/// A backend whose writes are safe only once they have been flushed.
///
/// When its [`Power`] is cut, every call fails. A [`restart`](Self::restart) then decides what
/// became of the unflushed writes. Its heap grows with those.
///
/// ```
/// use memward_backend::{Power, PowerCut, Ram};
/// use memward_core::{Address, Backend};
///
/// let power = Power::new();
/// let mut disk = PowerCut::new(Ram::new(8), &power);
/// power.cut_after(2);
/// disk.write(Address(0), b"safe")?;
/// disk.flush()?;
/// assert!(disk.write(Address(4), b"iffy").is_err());
///
/// # let mut rng = memward_core::Keys::new(memward_core::Key::from_bytes(&[0; 32])).random("");
/// disk.restart(&mut rng)?;
/// assert_eq!(&disk.get_ref()[..4], b"safe");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct PowerCut<B> {
    inner: B,
    power: Power,
    unflushed: Vec<Unflushed>,
}

/// Why a call to a [`PowerCut`] failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PowerCutError<E> {
    /// The power is off.
    #[error("the power was cut")]
    Cut,
    /// The wrapped backend failed.
    #[error(transparent)]
    Backend(#[from] E),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Supply {
    #[default]
    On,
    /// It lasts for this many more writes and flushes.
    Failing(u64),
    Off,
}

#[derive(Debug)]
struct Unflushed {
    at: Address,
    before: Vec<u8>,
    after: Vec<u8>,
}

impl Power {
    /// A supply that is on.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets `calls` more writes and flushes succeed, on all its backends together, and fails in the
    /// middle of the next.
    pub fn cut_after(&self, calls: u64) {
        self.0.set(Supply::Failing(calls));
    }

    /// Whether it has failed.
    pub fn is_cut(&self) -> bool {
        self.0.get() == Supply::Off
    }

    fn check<E>(&self) -> Result<(), PowerCutError<E>> {
        if self.is_cut() { Err(PowerCutError::Cut) } else { Ok(()) }
    }

    /// Counts a write or a flush, which may be the one that the power fails in.
    fn draw<E>(&self) -> Result<(), PowerCutError<E>> {
        if let Supply::Failing(calls) = self.0.get() {
            self.0.set(calls.checked_sub(1).map_or(Supply::Off, Supply::Failing));
        }
        self.check()
    }
}

impl<B: Backend> PowerCut<B> {
    /// Runs `inner` on `power`.
    pub fn new(inner: B, power: &Power) -> Self {
        Self { inner, power: power.clone(), unflushed: Vec::new() }
    }

    /// Comes back from a power cut, and turns the supply on if it is off. The unflushed writes
    /// reach the wrapped backend in a random order, and each may be lost, kept in part, or turned
    /// to noise.
    ///
    /// # Errors
    /// Those of the wrapped backend.
    pub fn restart(&mut self, rng: &mut (impl Rng + ?Sized)) -> Result<(), B::Error> {
        if self.power.is_cut() {
            self.power.0.set(Supply::On);
        }
        for write in self.unflushed.iter().rev() {
            self.inner.write(write.at, &write.before)?;
        }
        while !self.unflushed.is_empty() {
            let next = rng.next_u32() as usize % self.unflushed.len();
            let Unflushed { at, mut after, .. } = self.unflushed.swap_remove(next);
            let (tear, len) = (rng.next_u32() as usize % (after.len() + 1), after.len());
            let kept = match rng.next_u32() % 8 {
                0 | 1 => continue,
                2 => 0..tear,
                3 => tear..len,
                4 => {
                    rng.fill_bytes(&mut after[tear..]);
                    0..len
                }
                _ => 0..len,
            };
            self.inner.write(at + kept.start as u64, &after[kept])?;
        }
        Ok(())
    }

    /// The wrapped backend, with the unflushed writes in it.
    pub fn get_ref(&self) -> &B {
        &self.inner
    }

    /// The wrapped backend. What is done to it directly needs no flush.
    pub fn get_mut(&mut self) -> &mut B {
        &mut self.inner
    }

    /// Gives the wrapped backend back, with the unflushed writes in it.
    pub fn into_inner(self) -> B {
        self.inner
    }
}

impl<B: Backend> Backend for PowerCut<B> {
    type Error = PowerCutError<B::Error>;

    fn size(&self) -> u64 {
        self.inner.size()
    }

    fn read(&mut self, at: Address, into: &mut [u8]) -> Result<(), Self::Error> {
        self.power.check()?;
        Ok(self.inner.read(at, into)?)
    }

    fn write(&mut self, at: Address, bytes: &[u8]) -> Result<(), Self::Error> {
        let mut before = vec![0; bytes.len()];
        self.read(at, &mut before)?;
        self.unflushed.push(Unflushed { at, before, after: bytes.to_vec() });
        self.inner.write(at, bytes)?;
        self.power.draw()
    }

    fn flush(&mut self) -> Result<(), Self::Error> {
        self.power.draw()?;
        self.inner.flush()?;
        self.unflushed.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeSet;

    use memward_core::{Key, Keys};

    use super::*;
    use crate::Ram;

    #[test]
    fn unflushed_writes_are_lost_torn_and_reordered_and_flushed_ones_are_kept() {
        let mut rng = Keys::new(Key::from_bytes(&[0; 32])).random("test");
        let mut seen = BTreeSet::new();
        for _ in 0..500 {
            let power = Power::new();
            let mut disk = PowerCut::new(Ram::new(4), &power);
            power.cut_after(3);
            disk.write(Address(0), b"ok..").unwrap();
            disk.flush().unwrap();
            disk.write(Address(2), b"11").unwrap();
            assert_eq!(disk.write(Address(2), b"22"), Err(PowerCutError::Cut));
            assert_eq!(disk.write(Address(0), b"no"), Err(PowerCutError::Cut));
            assert_eq!(disk.flush(), Err(PowerCutError::Cut));
            disk.restart(&mut rng).unwrap();
            assert!(!power.is_cut() && disk.get_ref().starts_with(b"ok"));
            seen.insert([disk.get_ref()[2], disk.get_ref()[3]]);
        }
        assert!([b"..", b"11", b"22", b"12", b"21", b".2"].iter().all(|&fate| seen.contains(fate)));
    }
}
