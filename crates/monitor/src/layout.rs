//! Where a module lies, and how that is measured.

use alloc::vec::Vec;

use sha2::{Digest as _, Sha256};

use crate::error::ensure;
use crate::firmware::INSTRUCTION_LEN;
use crate::{Digest, Error, GuestAddress, Measurement, Span};

/// Where a module's sections and entry points lie. [`Image::layout`](crate::Image::layout) makes
/// one. It comes from untrusted code, so registration checks it and measures it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// Code and constants. Nobody may write them.
    pub public: Span,
    /// State, zero at first. Only the module may read or write it.
    pub secret: Span,
    /// The addresses in the public section that other code may jump to.
    pub entries: Vec<GuestAddress>,
    /// Where the modules that it calls return to. Without one it cannot call any.
    pub return_entry: Option<GuestAddress>,
    /// Whether the module is closed, as in TrustVisor: nobody else may read its public section,
    /// and only the application that registered it may enter.
    pub closed: bool,
}

impl Layout {
    /// The most bytes in a section: 64 MiB.
    pub const MAX_SECTION: u64 = 64 << 20;

    /// The most entry points.
    pub const MAX_ENTRIES: usize = 1024;

    pub(crate) fn validate(&self) -> Result<(), Error> {
        Error::limit("the public section", self.public.len, Self::MAX_SECTION)?;
        Error::limit("the secret section", self.secret.len, Self::MAX_SECTION)?;
        ensure(!self.public.overlaps(self.secret), Error::Overlap(self.secret))?;
        let count = (1..=Self::MAX_ENTRIES).contains(&self.entries.len());
        ensure(count, Error::Layout("a module has from 1 to 1024 entry points"))?;
        let inside = self.entries.iter().chain(&self.return_entry).all(|&at| self.holds_code(at));
        ensure(inside, Error::Layout("an entry point lies outside the public section"))?;
        let apart = self.return_entry.is_none_or(|at| !self.entries.contains(&at));
        ensure(apart, Error::Layout("the return entry is also an entry point"))
    }

    /// Whether a whole instruction at `at` lies in the public section.
    pub(crate) fn holds_code(&self, at: GuestAddress) -> bool {
        self.public.contains(Span::new(at, INSTRUCTION_LEN))
    }

    /// Starts the measurement of a module with this layout. Entry points count from the start of
    /// the public section, so a module measures the same wherever it is loaded.
    pub(crate) fn measure(&self) -> Measuring {
        let offset = |at: &GuestAddress| at.0 - self.public.start.0;
        let fixed = [
            self.public.len,
            self.secret.len,
            u64::from(self.closed),
            self.return_entry.as_ref().map_or(u64::MAX, offset),
            self.entries.len() as u64,
        ];
        let fields = fixed.into_iter().chain(self.entries.iter().map(offset)).map(u64::to_le_bytes);
        Measuring(fields.fold(Sha256::new_with_prefix("memward module 1"), Sha256::chain_update))
    }
}

/// A measurement that has taken in a layout, and waits for the public section.
pub(crate) struct Measuring(Sha256);

impl Measuring {
    pub(crate) fn update(&mut self, public: &[u8]) {
        self.0.update(public);
    }

    pub(crate) fn finish(self) -> Measurement {
        Measurement(Digest(self.0.finalize().into()))
    }
}
