//! A keyed multiset hash, and the log-hash memory checker of Suh et al. (MICRO 2003), whose
//! chunks are called lines here.
//!
//! # Hazards
//! The checker verifies nothing when a line is read. Until the next check passes, what was read
//! may be the adversary's. Most programs want the `memward` crate.
//!
//! ```
//! use memward_backend::Ram;
//! use memward_core::{Arrival, Key, Keys, Kind, Layout, Line, Link};
//! use memward_loghash::{LogChecker, LogShape};
//!
//! let (mut layout, keys) = (Layout::new(), Keys::new(Key::from_bytes(&[7; 32])));
//! let mut lines = layout.add(Kind::DATA, 64, 16)?;
//! let mut log = LogChecker::new(&mut layout, &keys, &LogShape::new(64, 16))?;
//! let mut link = Link::new(Ram::new(layout.size()));
//! let (bus, line, mut bytes) = (&mut link.bus(), Line(3), [0; 16]);
//! let nothing_cached = |_| false;
//!
//! // A cache miss, and later its eviction.
//! log.prepare(bus, &mut lines, nothing_cached, line, ())?;
//! let arrival = bus.read(&lines, line.0, &mut bytes, ())?;
//! log.log_read(bus, line, &bytes, arrival, ())?;
//! bus.write(&lines, line.0, b"attack at dawn!!", ())?;
//! log.log_write(bus, line, b"attack at dawn!!", ())?;
//! log.check(bus, &mut lines, nothing_cached, ())?;
//!
//! // A write that the log did not hear of.
//! bus.write(&lines, line.0, b"attack at dusk!!", ())?;
//! assert!(log.check(bus, &mut lines, nothing_cached, ()).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod checker;
mod lines;
mod multiset;

pub use checker::{CHECKS, LogChecker, LogShape};
pub use lines::Lines;
pub use multiset::MultisetHash;
