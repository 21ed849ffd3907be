//! A unit that demand and background work share.

use memward_core::{Cycle, Cycles};

use crate::calendar::{Calendar, Span};

/// A unit on which demand overtakes background work.
#[derive(Clone, Debug, Default)]
pub(crate) struct Resource {
    /// All that demand has to wait for.
    demand: Calendar,
    /// All work. Where demand takes cycles that background work had, as many are taken later.
    all: Calendar,
    pub(crate) busy: Cycles,
}

impl Resource {
    #[inline(always)]
    pub(crate) fn book(&mut self, ready: Cycle, length: Cycles, background: bool) -> Span {
        self.busy += length;
        if background {
            return self.all.book(ready, length);
        }
        let granted = self.demand.book(ready, length);
        self.all.book(granted.start, length);
        granted
    }
}
