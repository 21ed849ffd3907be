//! Nothing is used, encrypted again or tagged again before it has been verified.

use memward::scheme::{Detection, Kind, Nonce, Secrecy, Version};
use memward::schemes::*;
use memward::{Config, Error, Memory, Tampering};
use memward_core::{Key, Keys};
use memward_mac::{LineMac, Pmac};

use crate::support::{
    Refused, Spy, claiming, config, forged_line, forged_metadata, item, over, random, spied, spoil,
};

/// A second read could be answered differently from the one that was verified.
#[test]
fn a_miss_fetches_no_byte_twice() {
    for entry in claiming(|claims| claims.forgery == Detection::Caught) {
        let mut memory = spied(&config(entry, 1 << 20));
        memory.write(0, &[7; 64]).unwrap();
        memory.clear_caches().unwrap();
        memory.backend_mut().reset();
        memory.write(5, b"part").unwrap();
        let reads = &mut memory.backend_mut().reads;
        reads.sort();
        assert!(reads.len() > 1 && reads.is_sorted_by(|a, b| a.at + a.len as u64 <= b.at));
    }
}

#[test]
fn a_write_to_part_of_a_line_does_not_vouch_for_the_rest() {
    for entry in claiming(|claims| claims.forgery == Detection::Caught) {
        let mut memory = spied(&config(entry, 8192));
        memory.write(0, &[7; 64]).unwrap();
        memory.clear_caches().unwrap();
        (0..128).for_each(|slot| spoil(&mut memory, Kind::DATA, slot));
        assert!(matches!(memory.write(5, b"part"), Err(Error::Tampered(_))), "{}", entry.name());
    }
}

/// The counter trees fetch from RAM by a path of their own.
#[test]
fn a_miss_on_a_local_backend_verifies_each_piece() {
    for kind in [Kind::DATA, Kind::TAG, Kind::COUNTER, Kind::NODE] {
        for (cache, replay) in [(0, false), (0, true), (4096, false), (4096, true)] {
            let config = Config::new(1 << 20).cache(cache);
            let mut memory = over(Spy { local: true, ..Spy::new(&config) }, &config);
            let extent = item(&memory, kind, 0);
            let [mut forged, _] = [1, 2].map(|byte| {
                memory.write(0, &[byte; 64]).and_then(|()| memory.clear_caches()).unwrap();
                memory.backend_mut().alter(extent, |_| ())
            });
            forged[0] ^= u8::from(!replay);
            memory.backend_mut().alter(extent, |bytes| bytes.copy_from_slice(&forged));
            let mut bytes = [0xee; 64];
            assert!(matches!(memory.read(0, &mut bytes), Err(Error::Tampered(_))), "{kind}");
            assert_eq!(bytes, [0xee; 64]);
        }
    }
}

#[test]
fn a_line_of_another_memory_is_a_forgery() {
    for entry in
        claiming(|claims| claims.forgery == Detection::Caught && claims.secrecy != Secrecy::None)
    {
        let config = config(entry, 8192);
        let [mut ours, theirs] = [(); 2].map(|()| {
            let mut memory = Memory::new(Spy::new(&config), &config).unwrap();
            memory.write(0, &[7; 64]).and_then(|()| memory.clear_caches()).unwrap();
            memory
        });
        *ours.backend_mut() = theirs.into_backend();
        assert!(matches!(ours.read(0, &mut [0]), Err(Error::Tampered(_))), "{}", entry.name());
    }
}

#[test]
fn an_overflow_verifies_the_lines_that_it_encrypts_again() {
    let mut memory = spied(&Config::new(4096).set("bonsai.minor_bits", 2).cache(0));
    memory.write(640, &[7; 64]).unwrap();
    spoil(&mut memory, Kind::DATA, 10);
    assert_eq!(forged_line(&hammer(&mut memory)), Some(640));
    assert!(!memory.backend().was_written(item(&memory, Kind::TAG, 10)));
}

#[test]
fn an_overflow_verifies_the_nodes_that_it_tags_again() {
    let config = Config::new(256).set("bonsai.arity", 2).set("bonsai.minor_bits", 2);
    let mut memory = spied(&config.cache(0).counter_cache(0));
    memory.write(128, &[7; 64]).unwrap();
    spoil(&mut memory, Kind::COUNTER, 1);
    let leaf = item(&memory, Kind::COUNTER, 1);
    assert_eq!(forged_metadata(&hammer(&mut memory)), Some(leaf.at));
    assert!(!memory.backend().was_written(leaf));
}

#[test]
fn a_rekeying_under_logs_starts_with_a_check() {
    let mut memory = spied(&config(&OTP_LHASH, 4096).set("otp.stamp_bits", 3).cache(0));
    memory.write(640, &[7; 64]).unwrap();
    spoil(&mut memory, Kind::DATA, 10);
    assert_eq!(hammer(&mut memory), Err(Error::Tampered(Tampering::Unlocated)));
    assert!(!memory.backend().was_written(item(&memory, Kind::DATA, 10)));
}

#[test]
fn a_scattered_read_verifies_each_leaf_that_it_fetches() {
    for (entry, span) in [(&BONSAI, 4096), (&VAULT, 4096), (&SGX, 512)] {
        for forged in 1..4 {
            let mut memory = spied(&config(entry, 1 << 20));
            (0..4).for_each(|leaf| memory.write(leaf * span, &[7]).unwrap());
            memory.clear_caches().unwrap();
            // This caches the parent of the other leaves.
            memory.read(0, &mut [0]).unwrap();
            // Taken at its word, the leaf would make its lines read as zeros.
            let leaf = item(&memory, Kind::COUNTER, forged);
            memory.backend_mut().alter(leaf, |bytes| bytes.fill(0));
            let mut bytes = [[0]; 3];
            let mut requests: Vec<_> =
                (1..).zip(&mut bytes).map(|(i, b)| (i * span, &mut b[..])).collect();
            assert_eq!(forged_metadata(&memory.read_many(&mut requests)), Some(leaf.at));
        }
    }
}

#[test]
fn zeros_in_the_backend_pass_for_unwritten_only_where_replay_does() {
    for entry in claiming(|claims| claims.forgery != Detection::Missed) {
        let config = config(entry, 8192);
        let mut memory = spied(&config);
        memory.write(0, &[7; 64]).and_then(|()| memory.clear_caches()).unwrap();
        *memory.backend_mut() = Spy::new(&config);
        let outcome = memory.read(0, &mut [0]).and_then(|()| memory.check());
        assert_eq!(outcome.is_ok(), entry.protection().replay == Detection::Missed);
    }
}

/// A wrong tag on such a line is no fault, so the adversary may guess until one is right.
#[test]
fn an_unwritten_line_is_zeros_even_with_the_tag_that_fits_it() {
    let keys = Keys::new(Key::generate(&mut random()).unwrap());
    let mut mac = Pmac::new(keys.cipher("line tag").unwrap(), 64).unwrap();
    for local in [false, true] {
        let config = Config::new(4096).cache(0).set("bonsai.minor_bits", 1);
        let mut memory = over(Spy { local, ..Spy::new(&config) }, &config);
        memory.write(0, &[7; 64]).unwrap();
        // The written line shows that these are the memory's own tags.
        let sealed = memory.backend().writes[0].1.clone();
        let tag = mac.tag(Nonce::new(Version::split(1, 1), 0), &sealed).unwrap();
        assert_eq!(memory.backend().writes[1].1, tag[..8]);
        for line in 1..64 {
            let tag = mac.tag(Nonce::new(Version::UNWRITTEN, line * 4), &[0; 64]).unwrap();
            let extent = item(&memory, Kind::TAG, line);
            memory.backend_mut().alter(extent, |bytes| bytes.copy_from_slice(&tag[..8]));
        }

        let [mut alone, mut run, mut scattered, mut resealed] = [[0xee; 256]; 4];
        memory.read(64, &mut alone[..64]).and_then(|()| memory.read(64, &mut run)).unwrap();
        memory.read_many(&mut [(64, &mut scattered)]).unwrap();
        memory.write(0, &[7; 64]).and_then(|()| memory.read(64, &mut resealed)).unwrap();
        assert_eq!(memory.stats().event("overflows"), 1);
        assert_eq!(alone[..64], [0; 64]);
        assert_eq!([run, scattered, resealed], [[0; 256]; 3]);
    }
}

#[test]
fn zeroing_only_a_line_or_only_its_tag_is_a_forgery() {
    for (entry, kind) in [&XOM, &XTS_MAC].map(|e| [(e, Kind::DATA), (e, Kind::TAG)]).concat() {
        let mut memory = spied(&config(entry, 4096).cache(0));
        memory.write(0, &[7; 64]).unwrap();
        let extent = item(&memory, kind, 0);
        memory.backend_mut().alter(extent, |bytes| bytes.fill(0));
        assert_eq!(forged_line(&memory.read(0, &mut [0])), Some(0));
    }
}

#[test]
fn verify_reaches_every_written_line() {
    // CryptoPage has a test of its own: its lines move.
    let entries = claiming(|claims| claims.forgery != Detection::Missed).into_iter();
    for entry in entries.filter(|entry| entry.name() != "cryptopage") {
        let lines = [0, 1, 63, 64, 511, 512, 9000, 16_382];
        for forged in lines {
            let mut memory = spied(&config(entry, 16_383 * 64).cache(1024));
            lines.iter().for_each(|line| memory.write(line * 64, &[7]).unwrap());
            memory.verify().unwrap();
            memory.clear_caches().unwrap();
            spoil(&mut memory, Kind::DATA, forged);
            assert!(memory.verify().is_err(), "line {forged} under {}", entry.name());
        }
    }
}

#[test]
fn verify_does_not_take_cached_lines_or_metadata_for_stored_ones() {
    let cases = [
        (&BONSAI, Kind::DATA),
        (&BONSAI, Kind::COUNTER),
        (&CHTREE, Kind::NODE),
        (&DIRECT_CHTREE, Kind::COUNTER),
    ];
    for (entry, kind) in cases {
        let mut memory = spied(&config(entry, 1 << 20));
        memory.write(0, &[7]).and_then(|()| memory.flush()).unwrap();
        memory.read(0, &mut [0]).unwrap();
        spoil(&mut memory, kind, 0);
        assert!(matches!(memory.verify(), Err(Error::Tampered(_))), "{kind} of {}", entry.name());
    }
}

/// Writes the first line until something is found out, and leaves only those writes on record.
fn hammer(memory: &mut Memory<Spy>) -> Result<(), Error<Refused>> {
    memory.backend_mut().reset();
    (0..10).try_for_each(|_| memory.write(0, &[1; 64]))
}
