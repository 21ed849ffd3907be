//! The baseline.

use crate::ConfigError;
use crate::scheme::*;

/// No protection: the baseline that costs are measured against.
pub static PLAIN: Entry = Entry::new("plain", "No protection: the baseline", &build);

struct Plain(Region);

fn build(setup: &mut Setup) -> Result<Plain, ConfigError> {
    Ok(Plain(setup.layout.add(Kind::DATA, setup.lines, setup.line.bytes())?))
}

impl<T: Time> Scheme<T> for Plain {
    fn fetch(
        &mut self,
        bus: &mut Bus<T>,
        _: &mut Cache,
        line: Line,
        into: &mut [u8],
        at: T,
    ) -> Result<Fetched<T>, Fault> {
        Ok(Fetched::new(Ready::at(bus.read(&self.0, line.0, into, at)?.last)))
    }

    fn evict(
        &mut self,
        bus: &mut Bus<T>,
        cache: &mut Cache,
        line: Line,
        slot: Slot,
        at: T,
    ) -> Result<(), Fault> {
        bus.write(&self.0, line.0, cache.bytes(slot), at).map(drop)
    }
}
