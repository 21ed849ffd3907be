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
    #[inline(always)]
    fn tags(
        &mut self,
        headers: &[Nonce],
        bodies: &[u8],
        tags: &mut [Block],
    ) -> Result<(), CipherFailed> {
        let bodies = split(self.masks.len() - 1, headers, bodies, tags);
        tags.iter_mut().zip(headers).for_each(|(tag, header)| *tag = header.block());
        // A kernel of its own keeps the usual line in registers.
        if let (Ok(body), Ok(masks), [tag]) =
            (bodies.try_into(), self.masks[..].try_into(), &mut *tags)
        {
            return self.cipher.run(SumOne { masks, body, tag });
        }
        self.cipher.run(Sums { masks: &self.masks, work: &mut self.work, bodies, tags })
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
    bodies: &'a [Block],
    tags: &'a mut [Block],
}

impl Kernel for Sums<'_> {
    #[inline(always)]
    fn run(self, aes: &mut impl Encrypt) -> Result<(), CipherFailed> {
        let Self { masks, work, bodies, tags } = self;
        let (masks, last) = masks.split_at(masks.len() - 1);
        // With the usual size as a constant, the loops unroll.
        match masks.len() {
            4 => sums::<64>(aes, &masks[..4], last[0], work, bodies, tags),
            blocks if blocks % 4 == 0 => sums::<64>(aes, masks, last[0], work, bodies, tags),
            _ => sums::<16>(aes, masks, last[0], work, bodies, tags),
        }
    }
}

struct SumOne<'a> {
    masks: &'a [Block; 5],
    body: &'a [Block; 4],
    tag: &'a mut Block,
}

impl Kernel for SumOne<'_> {
    #[inline(always)]
    fn run(self, aes: &mut impl Encrypt) -> Result<(), CipherFailed> {
        let (mut work, mut tag) = ([Block::default(); 4], [*self.tag]);
        sums::<16>(aes, &self.masks[..4], self.masks[4], &mut work, self.body, &mut tag)?;
        *self.tag = tag[0];
        Ok(())
    }
}

/// Turns the headers in `tags` into tags. Bodies are masked and summed `WIDE` bytes at a time.
#[inline(always)]
fn sums<const WIDE: usize>(
    aes: &mut impl Encrypt,
    masks: &[Block],
    last_mask: Block,
    work: &mut [Block],
    bodies: &[Block],
    tags: &mut [Block],
) -> Result<(), CipherFailed> {
    let masks = masks.as_flattened().as_chunks::<WIDE>().0;
    let mut unfinished = tags.iter_mut();
    for bodies in bodies.chunks(work.len()) {
        let work = &mut work[..bodies.len()];
        let masked =
            work.as_flattened_mut().as_chunks_mut::<WIDE>().0.chunks_exact_mut(masks.len());
        for (masked, body) in
            masked.zip(bodies.as_flattened().as_chunks().0.chunks_exact(masks.len()))
        {
            for i in 0..masks.len() {
                masked[i] = xor(body[i], masks[i]);
            }
        }
        aes.encrypt(work)?;
        for body in work.as_flattened().as_chunks::<WIDE>().0.chunks_exact(masks.len()) {
            let mut sum = [0; WIDE];
            for part in body {
                sum = xor(sum, *part);
            }
            let mut total = last_mask;
            for block in sum.as_chunks().0 {
                total = xor(total, *block);
            }
            if let Some(tag) = unfinished.next() {
                *tag = xor(*tag, total);
            }
        }
    }
    aes.encrypt(tags)
}
