//! One constructor, built once for each kind of time.

use alloc::boxed::Box;

use memward_core::{ConfigError, Cycle, Time};

use super::{Entry, Scheme, Setup};

/// A function `fn(&mut Setup) -> Result<S, ConfigError>`, where `S` is a [`Scheme`].
pub trait Constructor: Sync + sealed::Constructor {}

impl<F: Sync + sealed::Constructor> Constructor for F {}

/// A [`Time`] that schemes are built for: `()`, and [`Cycle`] with the feature `metered`. No
/// other type can be one.
pub trait Clock: Time {
    #[doc(hidden)]
    fn construct(entry: &Entry, setup: &mut Setup) -> Built<Self>;
}

type Built<T> = Result<Box<dyn Scheme<T>>, ConfigError>;

impl Clock for () {
    fn construct(entry: &Entry, setup: &mut Setup) -> Built<Self> {
        entry.constructor.untimed(setup)
    }
}

#[cfg(feature = "metered")]
impl Clock for Cycle {
    fn construct(entry: &Entry, setup: &mut Setup) -> Built<Self> {
        entry.constructor.timed(setup)
    }
}

mod sealed {
    use super::{Box, Built, ConfigError, Cycle, Scheme, Setup};

    pub trait Constructor {
        fn untimed(&self, setup: &mut Setup) -> Built<()>;
        #[cfg(feature = "metered")]
        fn timed(&self, setup: &mut Setup) -> Built<Cycle>;
    }

    impl<F, S> Constructor for F
    where
        F: Fn(&mut Setup) -> Result<S, ConfigError>,
        S: Scheme<()> + Scheme<Cycle>,
    {
        fn untimed(&self, setup: &mut Setup) -> Built<()> {
            Ok(Box::new(self(setup)?))
        }

        #[cfg(feature = "metered")]
        fn timed(&self, setup: &mut Setup) -> Built<Cycle> {
            Ok(Box::new(self(setup)?))
        }
    }
}
