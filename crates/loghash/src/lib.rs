//! A keyed multiset hash, and the log-hash memory checker of Suh et al. (MICRO 2003).
//!
//! # Hazards
//! The checker verifies nothing when a chunk is read. Until the next check passes, what was read
//! may be the adversary's. Most programs want the `memward` crate.
//!
//! ```
//! use memward_backend::Ram;
//! use memward_core::{Arrival, Key, Kind, Layout, Line, Link};
//! use memward_loghash::{LogChecker, LogShape};
//!
//! let mut layout = Layout::new();
//! let mut chunks = layout.add(Kind::DATA, 64, 16)?;
//! let mut log = LogChecker::new(&mut layout, Key::from_bytes(&[7; 32]), &LogShape::new(64, 16))?;
//! let mut link = Link::new(Ram::new(layout.size()));
//! let (bus, line, mut chunk) = (&mut link.bus(), Line(3), [0; 16]);
//! let nothing_cached = |_| false;
//!
//! // A cache miss, and later its eviction.
//! log.prepare(bus, &mut chunks, nothing_cached, line, ())?;
//! let arrival = bus.read(&chunks, line.0, &mut chunk, ())?;
//! log.read_chunk(bus, line, &chunk, arrival, ())?;
//! bus.write(&chunks, line.0, b"attack at dawn!!", ())?;
//! log.write_chunk(bus, line, b"attack at dawn!!", ())?;
//! log.check(bus, &mut chunks, nothing_cached, ())?;
//!
//! // A write that the log did not hear of.
//! bus.write(&chunks, line.0, b"attack at dusk!!", ())?;
//! assert!(log.check(bus, &mut chunks, nothing_cached, ()).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod checker;
mod multiset;

pub use checker::{Chunks, LogChecker, LogShape};
pub use multiset::MultisetHash;
