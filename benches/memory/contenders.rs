//! Three ways to keep the same bytes.

use memward::backend::{Address, Backend, Extent};
use memward::{Config, Memory, Ram};
use ring::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, Tag, UnboundKey};

/// Whole lines, at offsets that are multiples of the line size.
pub(crate) trait Contender {
    fn read(&mut self, offset: u64, into: &mut [u8]);
    fn write(&mut self, offset: u64, bytes: &[u8]);
    fn read_many(&mut self, requests: &mut [(u64, &mut [u8])]);
}

pub(crate) fn memward(config: &Config) -> Memory<Ram> {
    Memory::new(Ram::new(config.backend_len().unwrap()), config).unwrap()
}

impl Contender for Memory<Ram> {
    fn read(&mut self, offset: u64, into: &mut [u8]) {
        Memory::read(self, offset, into).unwrap();
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) {
        Memory::write(self, offset, bytes).unwrap();
    }

    fn read_many(&mut self, requests: &mut [(u64, &mut [u8])]) {
        Memory::read_many(self, requests).unwrap();
    }
}

/// No protection.
pub(crate) struct Memcpy(pub(crate) Ram);

impl Contender for Memcpy {
    fn read(&mut self, offset: u64, into: &mut [u8]) {
        self.0.read(Address(offset), into).unwrap();
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) {
        self.0.write(Address(offset), bytes).unwrap();
    }

    fn read_many(&mut self, requests: &mut [(u64, &mut [u8])]) {
        requests.iter().for_each(|(at, into)| self.0.prefetch(extent(*at, into.len())));
        requests.iter_mut().for_each(|(at, into)| self.read(*at, into));
    }
}

/// What embedders write by hand: AES-128-GCM for each line, with its nonce and tag stored in the
/// open. It accepts a replayed line.
pub(crate) struct Ring {
    key: LessSafeKey,
    line: usize,
    lines: Ram,
    seals: Ram,
    writes: u64,
}

/// A tag of 16 bytes, and the number of the write, which is its nonce.
const SEAL: usize = 24;

impl Ring {
    pub(crate) fn new(size: u64, line: usize) -> Self {
        let key = LessSafeKey::new(UnboundKey::new(&AES_128_GCM, &[7; 16]).unwrap());
        let seals = Ram::new(size / line as u64 * SEAL as u64);
        Self { key, line, lines: Ram::new(size), seals, writes: 0 }
    }

    fn seal_of(&self, offset: usize) -> usize {
        (offset >> self.line.ilog2()) * SEAL
    }
}

impl Contender for Ring {
    fn read(&mut self, offset: u64, into: &mut [u8]) {
        for (at, line) in (offset as usize..).step_by(self.line).zip(into.chunks_mut(self.line)) {
            let (tag, write) = self.seals[self.seal_of(at)..][..SEAL].split_at(16);
            line.copy_from_slice(&self.lines[at..][..self.line]);
            let (tag, place) = (Tag::try_from(tag).unwrap(), Aad::from(at.to_le_bytes()));
            self.key.open_in_place_separate_tag(nonce(write), place, tag, line, 0..).unwrap();
        }
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) {
        for (at, line) in (offset as usize..).step_by(self.line).zip(bytes.chunks(self.line)) {
            self.writes += 1;
            let (write, seal) = (self.writes.to_le_bytes(), self.seal_of(at));
            // In place in the stored line, which saves a copy that a real adversary would not allow.
            let stored = &mut self.lines[at..][..self.line];
            stored.copy_from_slice(line);
            let tag = self.key.seal_in_place_separate_tag(
                nonce(&write),
                Aad::from(at.to_le_bytes()),
                stored,
            );
            self.seals[seal..][..16].copy_from_slice(tag.unwrap().as_ref());
            self.seals[seal + 16..][..8].copy_from_slice(&write);
        }
    }

    fn read_many(&mut self, requests: &mut [(u64, &mut [u8])]) {
        for (at, into) in requests.iter() {
            self.lines.prefetch(extent(*at, into.len()));
            self.seals.prefetch(extent(self.seal_of(*at as usize) as u64, SEAL));
        }
        requests.iter_mut().for_each(|(at, into)| self.read(*at, into));
    }
}

fn nonce(write: &[u8]) -> Nonce {
    let mut nonce = [0; 12];
    nonce[..8].copy_from_slice(write);
    Nonce::assume_unique_for_key(nonce)
}

fn extent(at: u64, len: usize) -> Extent {
    Extent { at: Address(at), len }
}
