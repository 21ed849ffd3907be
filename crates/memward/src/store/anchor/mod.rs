//! The trusted side of a store.

#[cfg(feature = "std")]
mod file;
mod mirrored;

use alloc::boxed::Box;
use core::convert::Infallible;

#[cfg(feature = "std")]
pub use file::FileAnchor;
pub use mirrored::MirroredAnchor;

/// The number of bytes in an [`Anchor`].
pub const ANCHOR_LEN: usize = 128;

/// A few bytes that the adversary can neither change nor roll back, such as a TPM's NV index, an
/// RPMB block or on-chip EEPROM. They need not be secret.
///
/// They name the store's last commit, and hold its data key, wrapped. Without them the store cannot
/// be read.
///
/// # Hazard
/// Putting an older value back, as a restored backup would, lets the store be rolled back and
/// makes it use pads a second time.
pub trait Anchor {
    /// Why an operation failed.
    type Error: core::error::Error;

    /// The bytes that were last stored, or `None` if none ever were.
    ///
    /// # Errors
    /// If they cannot be read.
    fn load(&mut self) -> Result<Option<[u8; ANCHOR_LEN]>, Self::Error>;

    /// Replaces the bytes, durably. A failure or a power cut must leave either the old bytes or the
    /// new ones; [`MirroredAnchor`] sees to that on storage that can tear a write.
    ///
    /// # Errors
    /// If they may not have been stored.
    fn store(&mut self, bytes: &[u8; ANCHOR_LEN]) -> Result<(), Self::Error>;
}

/// An anchor in a variable, for tests and for stores that need not outlive the program.
impl Anchor for Option<[u8; ANCHOR_LEN]> {
    type Error = Infallible;

    fn load(&mut self) -> Result<Self, Infallible> {
        Ok(*self)
    }

    fn store(&mut self, bytes: &[u8; ANCHOR_LEN]) -> Result<(), Infallible> {
        *self = Some(*bytes);
        Ok(())
    }
}

impl<A: Anchor + ?Sized> Anchor for &mut A {
    type Error = A::Error;

    fn load(&mut self) -> Result<Option<[u8; ANCHOR_LEN]>, A::Error> {
        A::load(self)
    }

    fn store(&mut self, bytes: &[u8; ANCHOR_LEN]) -> Result<(), A::Error> {
        A::store(self, bytes)
    }
}

impl<A: Anchor + ?Sized> Anchor for Box<A> {
    type Error = A::Error;

    fn load(&mut self) -> Result<Option<[u8; ANCHOR_LEN]>, A::Error> {
        A::load(self)
    }

    fn store(&mut self, bytes: &[u8; ANCHOR_LEN]) -> Result<(), A::Error> {
        A::store(self, bytes)
    }
}
