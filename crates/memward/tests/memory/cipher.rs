//! A block cipher of the embedder's own.

use std::cell::Cell;

use memward::cipher::{Block, BlockCipher, CipherFailed};
use memward::scheme::{Entry, Kind, Secrecy};
use memward::schemes::BONSAI;
use memward::{Aes, Config, Error, Memory, Registry};
use memward_core::Cipher;

use crate::support::{Refused, Spy, claiming, config, random, spied, spoil};

thread_local! {
    /// Calls that the peripheral serves before it breaks.
    static CALLS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
    static KEYS_LOADED: Cell<usize> = const { Cell::new(0) };
}

#[test]
fn it_stores_the_same_bytes_as_the_built_in_one() {
    for entry in Registry::builtin().entries() {
        for aes in [Aes::Bits128, Aes::Bits256] {
            let config = small(entry).aes(aes);
            let [built_in, custom] = [config.clone(), config.cipher(peripheral)].map(|config| {
                let mut memory = spied(&config);
                exercise(&mut memory).unwrap();
                memory.into_backend().writes
            });
            assert!(built_in == custom, "{}", entry.name());
        }
    }
}

#[test]
fn its_failure_is_final_and_puts_no_plaintext_on_the_bus() {
    for entry in claiming(|claims| claims.secrecy != Secrecy::None) {
        let config = small(entry).cipher(peripheral);
        for calls in 0.. {
            CALLS_LEFT.set(usize::MAX);
            let mut memory = spied(&config);
            CALLS_LEFT.set(calls * calls);
            let Err(error) = exercise(&mut memory) else {
                assert!(calls > 0);
                break;
            };
            CALLS_LEFT.set(usize::MAX);
            assert_eq!((error, memory.flush()), (Error::Cipher, Err(Error::Cipher)));
            let mut written =
                memory.backend().writes.iter().flat_map(|(_, bytes)| bytes.windows(8));
            assert!(!written.any(|bytes| bytes == [7; 8]), "{}", entry.name());
        }
    }
}

#[test]
fn one_that_cannot_be_keyed_is_reported() {
    let config = Config::new(4096).cipher(|_| Err(CipherFailed));
    let outcome = Memory::with_rng(Spy::new(&config), &config, &mut random());
    assert_eq!(outcome.unwrap_err().to_string(), "cipher: the block cipher failed");
}

#[test]
fn the_default_scheme_never_decrypts() {
    struct OneWay(Cipher);

    impl BlockCipher for OneWay {
        fn encrypt(&mut self, blocks: &mut [Block]) -> Result<(), CipherFailed> {
            self.0.encrypt(blocks)
        }
    }

    exercise(&mut spied(&small(&BONSAI).cipher(|key| Ok(Box::new(OneWay(aes(key))))))).unwrap();
}

#[test]
fn tampering_drops_every_key() {
    let mut memory = spied(&small(&BONSAI).cipher(peripheral));
    exercise(&mut memory).and_then(|()| memory.clear_caches()).unwrap();
    // For pads, the tags of lines, and those of nodes.
    assert_eq!(KEYS_LOADED.get(), 3);
    spoil(&mut memory, Kind::DATA, 0);
    assert!(memory.read(0, &mut [0]).is_err());
    assert_eq!(KEYS_LOADED.get(), 0);
}

fn small(entry: &'static Entry) -> Config {
    let config = config(entry, 1024).cache(256);
    if entry.setting("hide.chunk").is_ok() { config.set("hide.chunk", 256) } else { config }
}

fn exercise(memory: &mut Memory<Spy>) -> Result<(), Error<Refused>> {
    let mut bytes = [0; 700];
    memory.write(10, &[7; 700])?;
    memory.clear_caches()?;
    memory.read(10, &mut bytes)?;
    assert_eq!(bytes, [7; 700]);
    Ok(())
}

struct Peripheral(Cipher);

fn peripheral(key: &[u8]) -> Result<Box<dyn BlockCipher>, CipherFailed> {
    KEYS_LOADED.set(KEYS_LOADED.get() + 1);
    Ok(Box::new(Peripheral(aes(key))))
}

fn aes(key: &[u8]) -> Cipher {
    key.try_into().map_or_else(|_| Cipher::aes256(key.try_into().unwrap()), Cipher::aes128)
}

fn serve() -> Result<(), CipherFailed> {
    CALLS_LEFT.get().checked_sub(1).map(|left| CALLS_LEFT.set(left)).ok_or(CipherFailed)
}

impl BlockCipher for Peripheral {
    fn encrypt(&mut self, blocks: &mut [Block]) -> Result<(), CipherFailed> {
        serve().and_then(|()| self.0.encrypt(blocks))
    }

    fn decrypt(&mut self, blocks: &mut [Block]) -> Result<(), CipherFailed> {
        serve().and_then(|()| self.0.decrypt(blocks))
    }
}

impl Drop for Peripheral {
    fn drop(&mut self) {
        KEYS_LOADED.set(KEYS_LOADED.get() - 1);
    }
}
