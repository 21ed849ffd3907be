//! The device's side. It needs `core` and `alloc` only, which `tests/no_std` proves by linking it.

use alloc::boxed::Box;

use aes::Aes128Enc;
use aes::cipher::{Array, BlockCipherEncrypt, KeyInit};
use memward::cipher::{Block, BlockCipher, CipherFailed};
use memward::rand_core::CryptoRng;
use memward::store::{Anchor, Options, Shape, StoreError};
use memward::{Backend, Config, Key, Memory, SetupError, Store};

pub(crate) const SIZE: u64 = 16 << 20;

/// 16 MiB of external RAM, for as long as the power is on.
pub(crate) fn memory<B: Backend>(
    external: B,
    entropy: &mut impl CryptoRng,
) -> Result<Memory<B>, SetupError> {
    let config = Config::new(SIZE).cache(2 << 10).counter_cache(1 << 10).batch(4);
    Memory::with_rng(external, &config.cipher(Peripheral::keyed), entropy)
}

/// 16 MiB of external flash, across restarts.
pub(crate) fn store<B: Backend, A: Anchor>(
    external: B,
    on_chip: A,
    key: &Key,
    entropy: &mut impl CryptoRng,
) -> Result<Store<B, A>, StoreError<B::Error, A::Error>> {
    let options = Options::new().cache(0).counter_cache(1 << 10).batch(2).cipher(Peripheral::keyed);
    Store::create_with(external, on_chip, key, &Shape::new(SIZE).line(256), &options, entropy)
}

/// Stands for the driver of the chip's AES unit.
struct Peripheral(Aes128Enc);

impl Peripheral {
    fn keyed(key: &[u8]) -> Result<Box<dyn BlockCipher>, CipherFailed> {
        Ok(Box::new(Self(Aes128Enc::new_from_slice(key).map_err(|_| CipherFailed)?)))
    }
}

impl BlockCipher for Peripheral {
    fn encrypt(&mut self, blocks: &mut [Block]) -> Result<(), CipherFailed> {
        self.0.encrypt_blocks(Array::cast_slice_from_core_mut(blocks));
        Ok(())
    }
}
