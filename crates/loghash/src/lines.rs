//! Where the checked lines are kept.

use memward_core::{Bus, Fault, Line, Region, Time};

/// Where the lines are stored. A [`Region`] with an item for each will do.
pub trait Lines {
    /// Puts what is stored for `line` in `into`, and returns when it has arrived.
    ///
    /// # Errors
    /// [`Fault::Backend`] if the backend fails.
    fn read<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        line: Line,
        into: &mut [u8],
        at: T,
    ) -> Result<T, Fault>;

    /// Stores `bytes` for `line`, and returns when that is done.
    ///
    /// # Errors
    /// [`Fault::Backend`] if the backend fails.
    fn write<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        line: Line,
        bytes: &[u8],
        at: T,
    ) -> Result<T, Fault>;
}

impl Lines for Region {
    fn read<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        line: Line,
        into: &mut [u8],
        at: T,
    ) -> Result<T, Fault> {
        Ok(bus.read(self, line.0, into, at)?.last)
    }

    fn write<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        line: Line,
        bytes: &[u8],
        at: T,
    ) -> Result<T, Fault> {
        bus.write(self, line.0, bytes, at)
    }
}
