//! GF(2^128) as CMAC and PMAC write it, without branches on secrets.

use memward_core::{Block, Cipher, CipherFailed};

/// The encryption of the zero block, from which both derive their masks.
pub(crate) fn secret(cipher: &mut Cipher) -> Result<u128, CipherFailed> {
    let mut block = [Block::default()];
    cipher.encrypt(&mut block).map(|()| u128::from_be_bytes(block[0]))
}

/// Multiplies by x.
pub(crate) fn double(value: u128) -> u128 {
    (value << 1) ^ ((value >> 127) * 0x87)
}

/// Divides by x.
pub(crate) fn halve(value: u128) -> u128 {
    (value >> 1) ^ ((value & 1) * (1 << 127 | 0x43))
}
