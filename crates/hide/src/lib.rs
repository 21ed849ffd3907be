//! Hides which line of a chunk a program uses from an observer of the address bus.
//!
//! This is HIDE as Duc and Keryell describe and extend it in *CryptoPage* (2006), sections 2.2 and
//! 2.3. The lines of a chunk lie in its slots in a secret order. A line that is fetched or dirtied
//! stays locked in the trusted cache until its chunk is *permuted*: read whole, shuffled, encrypted
//! afresh and written whole. Between two permutations, no slot is fetched twice or written at all.
//!
//! # Hazards
//! Which chunk is used, and when, still shows: this is not an oblivious RAM. Lines are
//! authenticated only if the [`HideShape`] has [`Tags`], and replay is caught only if the
//! [`Records`] catch it. Most programs want the `memward` crate.
//!
//! ```
//! use memward_core::{Cache, Geometry, Key, Keys, Layout, Line, LineSize, Link};
//! use memward_hide::{Hide, RecordArray, HideShape};
//!
//! let shape = HideShape::new(LineSize::new(16)?, 64, 256, None)?;
//! let keys = Keys::new(Key::from_bytes(&[7; 32]));
//! let mut layout = Layout::new();
//! let records = RecordArray::new(&mut layout, shape)?;
//! let mut hide = Hide::new(&mut layout, &keys, shape, records, Geometry::NONE)?;
//!
//! let mut backend = vec![0; layout.size() as usize];
//! let mut link = Link::new(&mut backend[..]);
//! let (bus, cache) = (&mut link.bus(), &mut Cache::new(Geometry::new("cache", 8, 4)?, 16, 0));
//!
//! // The line comes in locked, and is changed in the cache.
//! let mut bytes = [0; 16];
//! let (ready, state) = hide.fetch(bus, cache, Line(3), &mut bytes, ())?;
//! let slot = cache.install(3, b"attack at dawn!!", state, ready);
//! cache.state_mut(slot).dirty = true;
//! assert!(state.locked);
//!
//! // Only a permutation stores it and lets it go.
//! hide.permute(bus, cache, shape.chunk_of(Line(3)), ())?;
//! assert!(!cache.state(slot).needs_eviction());
//! cache.release(slot);
//!
//! hide.fetch(bus, cache, Line(3), &mut bytes, ())?;
//! assert_eq!(&bytes, b"attack at dawn!!");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod hide;
mod record;
mod records;
mod shape;
mod slots;
#[cfg(test)]
mod tests;
mod tlb;

pub use hide::{Hide, PERMUTATIONS};
pub use records::{RecordArray, Records};
pub use shape::{Chunk, HideShape, Tags};
