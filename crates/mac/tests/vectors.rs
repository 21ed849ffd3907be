//! The MACs against published vectors and the `cmac` and `pmac` crates.

use aes::Aes128;
use cmac::{KeyInit, Mac};
use hex_literal::hex;
use memward_core::{Block, Cipher, Nonce};
use memward_mac::{CbcMac, Cmac, LineMac, Pmac};

// NIST SP 800-38B, appendix D.
const KEY_128: [u8; 16] = hex!("2b7e151628aed2a6abf7158809cf4f3c");
const KEY_256: [u8; 32] = hex!("603deb1015ca71be2b73aef0857d77811f352c073b6108d72d9810a30914dff4");
const MESSAGE: [u8; 64] = hex!(
    "6bc1bee22e409f96e93d7e117393172a ae2d8a571e03ac9c9eb76fac45af8e51"
    "30c81c46a35ce411e5fbc1191a0a52ef f69f2445df4f9b17ad2b417be66c3710"
);

fn cipher() -> Cipher {
    Cipher::aes128(&KEY_128)
}

fn bytes(len: usize) -> Vec<u8> {
    (0..len).map(|i| (i * 31 + i / 251) as u8).collect()
}

/// Holds a batched MAC to `reference`, on both sides of each width at which AES works in parallel.
fn compare<M: LineMac>(new: impl Fn(usize) -> M, reference: impl Fn(Block, &[u8]) -> Block) {
    for len in [16, 48, 64, 80, 4096, 4112] {
        for count in [0, 1, 2, 7, 8, 31, 65] {
            let headers: Vec<_> = (0..count)
                .map(|i| Nonce::from_bits((i as u128 + 1) * 0x1234_5678_9abc_def1_2345))
                .collect();
            let (bodies, mut tags) = (bytes(len * count), vec![Block::default(); count]);
            new(len).tags(&headers, &bodies, &mut tags).unwrap();
            let expected = headers
                .iter()
                .zip(bodies.chunks(len))
                .map(|(header, body)| reference(header.block(), body));
            assert_eq!(tags, expected.collect::<Vec<_>>(), "{count} bodies of {len} bytes");
        }
    }
}

#[test]
fn cmac_matches_sp_800_38b() {
    let aes_128 = [
        hex!("bb1d6929e95937287fa37d129b756746"),
        hex!("070a16b46b4d4144f79bdd9dd04a287c"),
        hex!("dfa66747de9ae63030ca32611497c827"),
        hex!("51f0bebf7e3b9d92fc49741779363cfe"),
    ];
    let aes_256 = [
        hex!("028962f61b7bf89efc6b551f4667d983"),
        hex!("28a7023f452e8f82bd4bf28d8c37c35c"),
        hex!("aaf3d8f1de5640c232f5b169b9c911e6"),
        hex!("e1992190549f6ed5696a2c056c315410"),
    ];
    for (cipher, expected) in [(cipher(), aes_128), (Cipher::aes256(&KEY_256), aes_256)] {
        let mut mac = Cmac::new(cipher).unwrap();
        assert_eq!([0, 16, 40, 64].map(|len| mac.tag(&MESSAGE[..len]).unwrap()), expected);
    }
}

#[test]
fn batched_cmac_matches_the_cmac_crate() {
    let mut mac = Cmac::new(cipher()).unwrap();
    for (len, count) in (0..50).flat_map(|len| [(len, 1), (len, 33)]) {
        let (messages, mut tags) = (bytes(len * count), vec![[1; 16]; count]);
        mac.tags(&messages, &mut tags).unwrap();
        for (i, tag) in tags.iter().enumerate() {
            let reference = cmac::Cmac::<Aes128>::new(&KEY_128.into());
            reference.chain_update(&messages[i * len..][..len]).verify_slice(tag).unwrap();
        }
    }
}

#[test]
fn cbc_mac_is_the_last_block_of_sp_800_38a_cbc() {
    let iv = 0x000102030405060708090a0b0c0d0e0f;
    let (first, rest) = MESSAGE.split_first_chunk().unwrap();
    let tag =
        CbcMac::new(cipher(), 48).tag(Nonce::from_bits(u128::from_be_bytes(*first) ^ iv), rest);
    assert_eq!(tag.unwrap(), hex!("3ff1caa1681fac09120eca307586e1a7"));
}

#[test]
fn batched_cbc_mac_matches_the_cmac_crate_with_its_subkey_cancelled() {
    let subkey = hex!("fbeed618357133667c85e08f7236a8de");
    compare(
        |len| CbcMac::new(cipher(), len),
        |header, body| {
            let mut message = [&header, body].concat();
            message
                .iter_mut()
                .rev()
                .zip(subkey.iter().rev())
                .for_each(|(byte, mask)| *byte ^= mask);
            cmac::Cmac::<Aes128>::new(&KEY_128.into())
                .chain_update(message)
                .finalize()
                .into_bytes()
                .into()
        },
    );
}

#[test]
fn batched_pmac_matches_the_pmac_crate() {
    // Under these keys the secret's lowest bit takes both values.
    for (key, batch) in [(KEY_128, 1), (KEY_128, 64), ([0; 16], 3)] {
        compare(
            |len| Pmac::new(Cipher::aes128(&key), len).unwrap().with_batch(batch),
            |header, body| {
                let reference = pmac::Pmac::<Aes128>::new(&key.into());
                reference.chain_update(body).chain_update(header).finalize().into_bytes().into()
            },
        );
    }
}

#[test]
#[should_panic = "one body and tag for each header"]
fn cbc_mac_takes_no_second_length() {
    let _ = CbcMac::new(cipher(), 32).tag(Nonce::from_bits(0), &[0; 48]);
}
