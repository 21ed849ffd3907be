//! Line encryption: counter mode, CBC and XTS, one line or a batch at a time.
//!
//! # Hazards
//! Nothing here authenticates. Under counter mode an adversary flips any bit they choose, and a
//! nonce used twice gives away both lines. Most programs want the `memward` crate.
//!
//! ```
//! use memward_core::{Cipher, Line, LineSize, Version};
//! use memward_encrypt::Pads;
//!
//! let mut pads = Pads::new(Cipher::aes128(&[7; 16]), LineSize::new(16)?);
//! let nonce = pads.nonce(Line(3), Version::new(1));
//!
//! let (mut sealed, mut opened) = ([0; 16], [0; 16]);
//! pads.apply(nonce, b"attack at dawn!!", &mut sealed)?;
//! pads.apply(nonce, &sealed, &mut opened)?;
//! assert_eq!(&opened, b"attack at dawn!!");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

mod cbc;
mod pads;
mod xts;

pub use cbc::Cbc;
pub use pads::Pads;
pub use xts::Xts;
