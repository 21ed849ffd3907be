//! The types and traits that memward's crates share.
#![no_std]
