//! Hash trees and counter trees over untrusted memory, with cached nodes.
//!
//! A [`HashTree`] vouches for items by their hashes. A [`CounterTree`] gives each line a version
//! that cannot be rolled back, for a MAC to bind. Both keep their nodes in a
//! [`Cache`](memward_core::Cache) that the caller owns, privately or shared with data. A walk
//! stops at the first cached node, a changed node updates its parent only when it is evicted, and
//! a new tree writes nothing until it is used. The tree of [`managed`] is walked by an untrusted
//! operating system instead.
//!
//! # Hazards
//! After any fault but [`Fault::Backend`](memward_core::Fault::Backend) a tree must not be used
//! again. Most programs want the `memward` crate, which sees to that.
//!
//! ```
//! use memward_backend::SparseRam;
//! use memward_core::{Arrival, Cache, Geometry, Key, Keys, Layout, Link};
//! use memward_merkle::{HashFunction, HashTree, HashTreeShape};
//!
//! let (mut layout, keys) = (Layout::new(), Keys::new(Key::from_bytes(&[7; 32])));
//! let shape = HashTreeShape::new(1 << 20, 16, 4, HashFunction::Sha256);
//! let mut tree = HashTree::new(&mut layout, &keys, &shape)?;
//! let mut cache = Cache::new(Geometry::new("cache", 64, 4)?, tree.node_len(), tree.depth());
//! let mut link = Link::new(SparseRam::new(layout.size()));
//! let bus = &mut link.bus();
//!
//! tree.update(bus, &mut cache, 5, b"attack at dawn!!", ())?;
//! tree.flush(bus, &mut cache, ())?;
//!
//! let now = Arrival::at(());
//! assert!(tree.verify(bus, &mut cache, 5, b"attack at dawn!!", now, ())?.written);
//! assert!(tree.verify(bus, &mut cache, 5, b"attack at dusk!!", now, ()).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod counter;
mod hash_tree;
pub mod managed;
mod node_hash;
mod shape;
mod walk;
mod whole_path;

pub use counter::{CounterLevel, CounterTree, CounterTreeShape, Leaf, Renewal, TreeState};
pub use hash_tree::{HashTree, HashTreeShape, Verified};
use node_hash::NodeHash;
pub use node_hash::{Digest, HashFunction};
