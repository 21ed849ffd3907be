//! Time, for those who keep it.

use core::fmt::Debug;
use core::ops::{Add, AddAssign, Sub};

/// A point in time: a [`Cycle`] in a simulation, and `()` where nobody is counting.
///
/// Code that is generic over it passes times from each step to the next. With `()` all of that
/// compiles to nothing. The later of two times is their [`max`](Ord::max).
pub trait Time: Copy + Ord + Default + Debug + Send + sealed::Sealed + 'static {
    /// Whether a meter is listening.
    const METERED: bool;

    /// The time at `cycle`.
    fn at(cycle: Cycle) -> Self;

    /// The cycle of this time, or zero if none is kept.
    fn cycle(self) -> Cycle;
}

impl Time for () {
    const METERED: bool = false;

    #[inline]
    fn at(_: Cycle) {}

    #[inline]
    fn cycle(self) -> Cycle {
        Cycle(0)
    }
}

impl Time for Cycle {
    const METERED: bool = true;

    #[inline]
    fn at(cycle: Cycle) -> Self {
        cycle
    }

    #[inline]
    fn cycle(self) -> Cycle {
        self
    }
}

/// A point in simulated time, in core cycles from the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cycle(pub u64);

/// A length of simulated time, in core cycles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cycles(pub u64);

impl Add<Cycles> for Cycle {
    type Output = Self;

    #[inline]
    fn add(self, wait: Cycles) -> Self {
        Self(self.0 + wait.0)
    }
}

impl AddAssign<Cycles> for Cycle {
    #[inline]
    fn add_assign(&mut self, wait: Cycles) {
        self.0 += wait.0;
    }
}

/// The time since `earlier`, or none if that is later.
impl Sub for Cycle {
    type Output = Cycles;

    #[inline]
    fn sub(self, earlier: Self) -> Cycles {
        Cycles(self.0.saturating_sub(earlier.0))
    }
}

impl Add for Cycles {
    type Output = Self;

    #[inline]
    fn add(self, more: Self) -> Self {
        Self(self.0 + more.0)
    }
}

impl AddAssign for Cycles {
    #[inline]
    fn add_assign(&mut self, more: Self) {
        self.0 += more.0;
    }
}

/// When bytes that come a block at a time are there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Arrival<T> {
    /// When the first 16 bytes are.
    pub first: T,
    /// When all are.
    pub last: T,
}

impl<T: Time> Arrival<T> {
    /// All at once.
    #[inline]
    pub fn at(time: T) -> Self {
        Self { first: time, last: time }
    }

    /// For work that also has to wait for `time`.
    #[inline]
    #[must_use]
    pub fn and(self, time: T) -> Self {
        Self { first: self.first.max(time), last: self.last.max(time) }
    }
}

/// The two times that a fill yields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ready<T> {
    /// When the plaintext is there, for a core that speculates.
    pub usable: T,
    /// When it is there and has passed whatever check the scheme makes on a read.
    pub verified: T,
}

impl<T: Time> Ready<T> {
    /// Usable and verified at once.
    #[inline]
    pub fn at(time: T) -> Self {
        Self { usable: time, verified: time }
    }

    /// Usable at `usable`, with a check that ends at `checked`.
    #[inline]
    pub fn new(usable: T, checked: T) -> Self {
        Self { usable, verified: usable.max(checked) }
    }

    /// When both this and `other` are ready.
    #[inline]
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self { usable: self.usable.max(other.usable), verified: self.verified.max(other.verified) }
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for () {}
    impl Sealed for super::Cycle {}
}
