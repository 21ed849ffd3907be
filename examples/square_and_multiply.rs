//! What the address bus gives away, although every byte on it is encrypted.
//!
//! A victim raises a number to a secret power. It reads the modulus for each squaring, and the base
//! only for the bits of the exponent that are one. An observer sees nothing but addresses.
//!
//! Run it with `cargo run -p memward-examples --example square_and_multiply`.

use std::error::Error;

use chacha20::ChaCha20Rng;
use memward::backend::{Direction, Recorder};
use memward::rand_core::{Rng, SeedableRng};
use memward::scheme::{Entry, Kind};
use memward::{Config, Memory, Ram, schemes};

const BITS: usize = 512;
const LINE: u64 = 64;
const PAGE: u64 = 8192;

const MODULUS: u64 = (1 << 61) - 1;
const MODULUS_AT: u64 = 0;

/// A coin gets within three standard deviations of half the bits.
const CHANCE: std::ops::RangeInclusive<usize> = BITS / 2 - 34..=BITS / 2 + 34;

fn main() -> Result<(), Box<dyn Error>> {
    // Seeded so that runs agree. Real keys must not be.
    let mut rng = ChaCha20Rng::seed_from_u64(2006);
    let exponent: Vec<bool> = (0..BITS).map(|_| rng.next_u32() % 2 == 1).collect();
    let right = |case: &str, guess: Vec<bool>| {
        let right = guess.iter().zip(&exponent).filter(|(guess, bit)| guess == bit).count();
        println!("{case:<48} {right} of {BITS} bits");
        right
    };
    let pages = |lines: &[u64]| lines.iter().map(|line| line * LINE / PAGE).collect::<Vec<_>>();

    let lines = observe(&schemes::BONSAI, LINE, &exponent, &mut rng)?;
    assert_eq!(right("bonsai, one page, watching lines", guess(&lines)), BITS);

    let lines = observe(&schemes::CRYPTOPAGE, LINE, &exponent, &mut rng)?;
    assert!(CHANCE.contains(&right("cryptopage, one page, watching lines", guess(&lines))));
    assert!(CHANCE.contains(&right("cryptopage, one page, watching pages", guess(&pages(&lines)))));
    let ones = lines.len() - BITS;
    assert_eq!(ones, exponent.iter().filter(|&&bit| bit).count());

    let lines = observe(&schemes::CRYPTOPAGE, PAGE, &exponent, &mut rng)?;
    assert_eq!(right("cryptopage, two pages, watching pages", guess(&pages(&lines))), BITS);

    println!("\nCryptoPage hides the line, but neither the page nor the number of fetches:");
    println!("even in one page, the observer counts {ones} ones.");
    Ok(())
}

/// The victim's loop, from the highest bit down, with its operands in `memory`.
fn power(
    memory: &mut Memory<Recorder<Ram>>,
    base_at: u64,
    exponent: &[bool],
) -> Result<u128, Box<dyn Error>> {
    let mut load = |offset| {
        let mut word = [0; 8];
        memory.read(offset, &mut word).map(|()| u128::from(u64::from_le_bytes(word)))
    };
    let mut result = 1;
    for &bit in exponent {
        let modulus = load(MODULUS_AT)?;
        result = result * result % modulus;
        if bit {
            result = result * load(base_at)? % modulus;
        }
    }
    Ok(result)
}

/// Runs the victim, and returns the stored lines that the bus showed it fetching.
fn observe(
    scheme: &'static Entry,
    base_at: u64,
    exponent: &[bool],
    rng: &mut ChaCha20Rng,
) -> Result<Vec<u64>, Box<dyn Error>> {
    // No cache, as if the observer could flush it between any two accesses.
    let config = Config::new(2 * PAGE).scheme(scheme).line(LINE as usize).cache(0);
    let backend = Recorder::new(Ram::new(config.backend_len()?));
    let mut memory = Memory::with_rng(backend, &config, rng)?;
    memory.write(MODULUS_AT, &MODULUS.to_le_bytes())?;
    memory.write(base_at, &2u64.to_le_bytes())?;
    memory.backend_mut().take_records();

    // Two has order 61 modulo 2^61 - 1, so the answer is easy to check.
    let residue = exponent.iter().fold(0, |high, &bit| (2 * high + u32::from(bit)) % 61);
    assert_eq!(power(&mut memory, base_at, exponent)?, 1 << residue);

    // The layout is no secret, and a permutation is told from a fetch by its length.
    let fetches = memory.backend().records().iter().filter_map(|seen| {
        let (region, line) = memory.layout().locate(seen.at)?;
        let is_fetch = seen.direction == Direction::Read && seen.bytes.len() == LINE as usize;
        (is_fetch && region.kind() == Kind::DATA).then_some(line)
    });
    Ok(fetches.collect())
}

/// The first place fetched is the squaring's. A bit is one if its squaring is followed by another.
fn guess(places: &[u64]) -> Vec<bool> {
    let mut rest = places.iter().peekable();
    let next_bit = |_| rest.next().is_some() && rest.next_if(|&&next| next != places[0]).is_some();
    (0..BITS).map(next_bit).collect()
}
