//! PMAC.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use memward_core::{Block, Cipher, CipherFailed, Encrypt, Kernel, Nonce, xor};
use zeroize::Zeroizing;

use crate::field::{double, halve, secret};
use crate::{LineMac, blocks_in, split};

/// Blocks encrypted at a time: enough to fill the widest AES unit, few enough to stay in L1.
const GROUP: usize = 256;

/// PMAC (Black and Rogaway, 2002) over the body and then the header.
///
/// The blocks of one body do not wait for each other, so a tag takes two passes through the
/// cipher however long the body is.
pub struct Pmac {
    cipher: Cipher,
    /// The offset of each block of a body, then the mask of the header.
    masks: Zeroizing<Vec<Block>>,
    work: Zeroizing<Vec<Block>>,
}

impl Pmac {
    /// A MAC for bodies of `body_len` bytes, with room to work on up to `batch` of them at once.
    /// Longer batches are taken in parts.
    ///
    /// # Errors
    /// If a custom cipher fails.
    ///
    /// # Panics
    /// Unless `body_len` is one or more whole blocks.
    pub fn new(mut cipher: Cipher, body_len: usize, batch: usize) -> Result<Self, CipherFailed> {
        let blocks = blocks_in(body_len);
        let secret = Zeroizing::new(secret(&mut cipher)?);
        let mut masks = Zeroizing::new(Vec::with_capacity(blocks + 1));
        let mut offset = Zeroizing::new(0);
        for i in 1..=blocks {
            *offset ^= (0..i.trailing_zeros()).fold(*secret, |power, _| double(power));
            masks.push(offset.to_be_bytes());
        }
        masks.push(halve(*secret).to_be_bytes());
        let work = vec![Block::default(); blocks * batch.min(GROUP / blocks).max(1)];
        Ok(Self { cipher, masks, work: Zeroizing::new(work) })
    }
}

impl LineMac for Pmac {
    fn tags(
        &mut self,
        headers: &[Nonce],
        bodies: &[u8],
        tags: &mut [Block],
    ) -> Result<(), CipherFailed> {
        let bodies = split(self.masks.len() - 1, headers, bodies, tags);
        self.cipher.run(Sums { masks: &self.masks, work: &mut self.work, headers, bodies, tags })
    }

    fn heap_size(&self) -> usize {
        self.cipher.heap_size() + size_of_val(&self.masks[..]) + size_of_val(&self.work[..])
    }
}

impl fmt::Debug for Pmac {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pmac").finish_non_exhaustive()
    }
}

struct Sums<'a> {
    masks: &'a [Block],
    work: &'a mut [Block],
    headers: &'a [Nonce],
    bodies: &'a [Block],
    tags: &'a mut [Block],
}

impl Kernel for Sums<'_> {
    #[inline(always)]
    fn run(self, aes: &mut impl Encrypt) -> Result<(), CipherFailed> {
        // With the usual sizes as constants, the loops unroll and one line stays in registers.
        match (self.masks.len(), self.headers) {
            (5, &[header]) => {
                let (mut work, mut tag) = ([Block::default(); 4], [Block::default()]);
                sums(aes, &self.masks[..5], &mut work, &[header], &self.bodies[..4], &mut tag)?;
                self.tags[0] = tag[0];
                Ok(())
            }
            (5, headers) => sums(aes, &self.masks[..5], self.work, headers, self.bodies, self.tags),
            (_, headers) => sums(aes, self.masks, self.work, headers, self.bodies, self.tags),
        }
    }
}

#[inline(always)]
fn sums(
    aes: &mut impl Encrypt,
    masks: &[Block],
    work: &mut [Block],
    headers: &[Nonce],
    bodies: &[Block],
    tags: &mut [Block],
) -> Result<(), CipherFailed> {
    let blocks = masks.len() - 1;
    let mut line = 0;
    for bodies in bodies.chunks(work.len()) {
        let work = &mut work[..bodies.len()];
        for (work, body) in work.chunks_exact_mut(blocks).zip(bodies.chunks_exact(blocks)) {
            for i in 0..blocks {
                work[i] = xor(body[i], masks[i]);
            }
        }
        aes.encrypt(work)?;
        for encrypted in work.chunks_exact(blocks) {
            let mut sum = xor(headers[line].block(), masks[blocks]);
            for block in encrypted {
                sum = xor(sum, *block);
            }
            tags[line] = sum;
            line += 1;
        }
    }
    aes.encrypt(tags)
}
