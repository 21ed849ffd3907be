//! The untrusted routine that serves the TLB misses of [`CRYPTOPAGE`](super::CRYPTOPAGE), and how
//! to replace it.
//!
//! ```
//! use memward::schemes::os::{self, Exception, Node, Os, Processor};
//! use memward::{Config, Error, Memory, Ram, schemes};
//!
//! struct Idle;
//!
//! impl Os for Idle {
//!     fn load_page_info(&mut self, _: &mut dyn Processor, _: Node) -> Result<(), Exception> {
//!         Ok(())
//!     }
//! }
//!
//! let config = Config::new(1 << 20).scheme(&schemes::CRYPTOPAGE);
//! let mut memory = Memory::new(Ram::new(config.backend_len()?), &config)?;
//! assert!(os::install(&mut memory, Idle)?);
//! assert!(matches!(memory.read(0, &mut [0]), Err(Error::Tampered(_))));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use alloc::boxed::Box;

use memward_core::Meter;
use memward_hide::Hide;
pub use memward_merkle::managed::{Exception, HonestOs, Loaded, Node, Os, Processor};

use super::cryptopage::Tree;
use crate::{Backend, Error, Memory};

/// Has `os` serve all later misses of `memory`. Returns false if its scheme is another.
///
/// # Errors
/// On any [failure](Memory#failure).
pub fn install<B: Backend, M: Meter>(
    memory: &mut Memory<B, M>,
    os: impl Os + 'static,
) -> Result<bool, Error<B::Error>> {
    let installed = memory.with_scheme(Default::default(), |hide: &mut Hide<Tree>, _, _| {
        hide.records_mut().0.set_os(Box::new(os));
        Ok(())
    });
    Ok(installed?.is_some())
}
