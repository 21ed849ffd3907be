//! The counters that a caller gets to see.

use memward_core::{Cache, Line, Ready, Run, Slot, Version};

use super::CounterLevel;

/// The verified counters of some lines. It is valid until the tree next loads or settles, and
/// may show another leaf's counters after that.
///
/// Asking it about a line that it does not cover may panic.
#[derive(Clone, Copy, Debug)]
pub struct Leaf<T> {
    /// The lines that it covers.
    pub lines: Run,
    /// When its counters are usable, and when verified.
    pub ready: Ready<T>,
    pub(super) slot: Slot,
    pub(super) format: CounterLevel,
}

impl<T> Leaf<T> {
    /// The version of `line`, which it covers.
    #[inline]
    pub fn version(&self, cache: &Cache, line: Line) -> Version {
        self.format.version(cache.bytes(self.slot), self.place(line))
    }

    /// Fills `into` with what `make` makes of the lines from `first` on, which it covers, and
    /// their versions.
    #[doc(hidden)]
    #[inline(always)]
    pub fn map_versions<N>(
        &self,
        cache: &Cache,
        first: Line,
        into: &mut [N],
        make: impl Fn(Line, Version) -> N,
    ) {
        let make = |i, version| make(Line(first.0 + i as u64), version);
        self.format.map_versions(cache.bytes(self.slot), self.place(first), into, make);
    }

    /// The lines that it covers from the start of `run` on.
    #[inline]
    pub fn part_of(&self, run: Run) -> Run {
        Run { count: run.count.min(self.lines.count - self.place(run.first)), ..run }
    }

    #[inline]
    pub(super) fn place(&self, line: Line) -> usize {
        (line.0 - self.lines.first.0) as usize
    }
}
