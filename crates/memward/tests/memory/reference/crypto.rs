//! Keys and modes, a block at a time.

use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit, KeyIvInit, StreamCipher};
use aes::{Aes128, Aes256};
use pmac::Mac;

pub(super) type Block = [u8; 16];

#[derive(Clone, Copy)]
pub(super) struct Key {
    pub(super) bytes: [u8; 32],
    pub(super) aes256: bool,
}

impl Key {
    pub(super) fn derive(self, name: &str) -> Self {
        Self { bytes: blake3::keyed_hash(&self.bytes, name.as_bytes()).into(), ..self }
    }

    pub(super) fn encrypt(self, block: Block) -> Block {
        let mut block = block.into();
        match self.aes256 {
            true => Aes256::new(&self.bytes.into()).encrypt_block(&mut block),
            false => Aes128::new(&self.half().into()).encrypt_block(&mut block),
        }
        block.into()
    }

    pub(super) fn decrypt(self, block: Block) -> Block {
        let mut block = block.into();
        match self.aes256 {
            true => Aes256::new(&self.bytes.into()).decrypt_block(&mut block),
            false => Aes128::new(&self.half().into()).decrypt_block(&mut block),
        }
        block.into()
    }

    pub(super) fn counter_mode(self, first: Block, bytes: &[u8]) -> Vec<u8> {
        let (mut bytes, first) = (bytes.to_vec(), &first.into());
        match self.aes256 {
            true => {
                ctr::Ctr128BE::<Aes256>::new(&self.bytes.into(), first).apply_keystream(&mut bytes)
            }
            false => {
                ctr::Ctr128BE::<Aes128>::new(&self.half().into(), first).apply_keystream(&mut bytes)
            }
        }
        bytes
    }

    pub(super) fn cbc_decrypt(self, iv: Block, sealed: &[u8]) -> Vec<u8> {
        let previous = [iv].into_iter().chain(blocks(sealed));
        blocks(sealed).zip(previous).flat_map(|(c, before)| xor(self.decrypt(c), before)).collect()
    }

    pub(super) fn xts_decrypt(self, mut tweak: Block, sealed: &[u8]) -> Vec<u8> {
        let mut plain = Vec::new();
        for block in blocks(sealed) {
            plain.extend(xor(self.decrypt(xor(block, tweak)), tweak));
            let (doubled, carry) = u128::from_le_bytes(tweak).overflowing_mul(2);
            tweak = (if carry { doubled ^ 0x87 } else { doubled }).to_le_bytes();
        }
        plain
    }

    pub(super) fn cbc_mac(self, header: Block, body: &[u8]) -> Block {
        blocks(body).fold(self.encrypt(header), |chain, block| self.encrypt(xor(chain, block)))
    }

    pub(super) fn pmac(self, body: &[u8], last: Block) -> Block {
        let message = [body, &last].concat();
        let tag = match self.aes256 {
            true => pmac::Pmac::<Aes256>::new(&self.bytes.into())
                .chain_update(message)
                .finalize()
                .into_bytes(),
            false => pmac::Pmac::<Aes128>::new(&self.half().into())
                .chain_update(message)
                .finalize()
                .into_bytes(),
        };
        tag.into()
    }

    fn half(self) -> Block {
        self.bytes[..16].try_into().unwrap()
    }
}

pub(super) fn nonce(version: u128, position: usize) -> Block {
    (version << 48 | position as u128).to_be_bytes()
}

/// Two big-endian words of 64 bits.
pub(super) fn words(first: usize, second: usize) -> Block {
    ((first as u128) << 64 | second as u128).to_be_bytes()
}

pub(super) fn little_endian(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte))
}

pub(super) fn big_endian(bytes: &[u8]) -> u128 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u128::from(byte))
}

pub(super) fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

fn blocks(bytes: &[u8]) -> impl Iterator<Item = Block> {
    bytes.as_chunks().0.iter().copied()
}

fn xor(a: Block, b: Block) -> Block {
    std::array::from_fn(|i| a[i] ^ b[i])
}
