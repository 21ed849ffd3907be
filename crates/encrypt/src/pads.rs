//! Counter mode.

use memward_core::{
    Block, Cipher, CipherFailed, Encrypt, Kernel, Line, LineSize, Nonce, Version, xor,
};
use zeroize::Zeroize;

/// Counter mode (NIST SP 800-38A): block `i` of a line is combined with the encryption of the
/// line's nonce plus `i`. Applying the same pads again decrypts.
///
/// The sum does not carry out of the nonce's low 64 bits, which must leave room for it.
#[derive(Debug)]
pub struct Pads {
    cipher: Cipher,
    line: LineSize,
}

impl Pads {
    /// Pads for lines of one size.
    pub fn new(cipher: Cipher, line: LineSize) -> Self {
        Self { cipher, line }
    }

    /// The nonce of one version of one line. No two have a pad in common.
    #[inline]
    pub fn nonce(&self, line: Line, version: Version) -> Nonce {
        Nonce::new(version, line.0 * self.line.blocks() as u64)
    }

    /// Encrypts or decrypts one line.
    ///
    /// # Errors
    /// If a custom cipher fails.
    ///
    /// # Panics
    /// If `from` or `into` is not one line long.
    #[inline]
    pub fn apply(
        &mut self,
        nonce: Nonce,
        from: &[u8],
        into: &mut [u8],
    ) -> Result<(), CipherFailed> {
        self.apply_many(&[nonce], from, into)
    }

    /// Encrypts or decrypts lines that lie end to end, each under its own nonce.
    ///
    /// # Errors
    /// If a custom cipher fails. `into` is then zeroed.
    ///
    /// # Panics
    /// If `from` or `into` does not hold one line for each nonce.
    #[inline(always)]
    pub fn apply_many(
        &mut self,
        nonces: &[Nonce],
        from: &[u8],
        into: &mut [u8],
    ) -> Result<(), CipherFailed> {
        let len = nonces.len() * self.line.bytes();
        assert!(from.len() == len && into.len() == len, "one line for each nonce");
        let (from, into) = (from.as_chunks().0, into.as_chunks_mut().0);
        // A kernel of its own keeps the usual line in registers.
        let result = match (nonces, from.try_into(), into.as_mut_array()) {
            (&[nonce], Ok(from), Some(into)) => self.cipher.run(ApplyOne { nonce, from, into }),
            _ => self.cipher.run(Apply { blocks: self.line.blocks(), nonces, from, into }),
        };
        result.inspect_err(|_| into.as_flattened_mut().zeroize())
    }

    /// The bytes of trusted heap that it holds.
    pub fn heap_size(&self) -> usize {
        self.cipher.heap_size()
    }
}

struct Apply<'a> {
    blocks: usize,
    nonces: &'a [Nonce],
    from: &'a [Block],
    into: &'a mut [Block],
}

impl Kernel for Apply<'_> {
    #[inline(always)]
    fn run(self, aes: &mut impl Encrypt) -> Result<(), CipherFailed> {
        // With the usual size as a constant, the loops unroll.
        match self.blocks {
            4 => apply(aes, 4, self.nonces, self.from, self.into),
            blocks => apply(aes, blocks, self.nonces, self.from, self.into),
        }
    }
}

struct ApplyOne<'a> {
    nonce: Nonce,
    from: &'a [Block; 4],
    into: &'a mut [Block; 4],
}

impl Kernel for ApplyOne<'_> {
    #[inline(always)]
    fn run(self, aes: &mut impl Encrypt) -> Result<(), CipherFailed> {
        let mut line = [Block::default(); 4];
        apply(aes, 4, &[self.nonce], self.from, &mut line)?;
        *self.into = line;
        Ok(())
    }
}

/// Builds the pads in `into` itself, so that a batch needs no buffer.
#[inline(always)]
fn apply(
    aes: &mut impl Encrypt,
    blocks: usize,
    nonces: &[Nonce],
    from: &[Block],
    into: &mut [Block],
) -> Result<(), CipherFailed> {
    for (line, nonce) in into.chunks_exact_mut(blocks).zip(nonces) {
        let (high, low) = ((nonce.0 >> 64) as u64, nonce.0 as u64);
        for (i, counter) in line.iter_mut().enumerate() {
            counter[..8].copy_from_slice(&high.to_be_bytes());
            counter[8..].copy_from_slice(&low.wrapping_add(i as u64).to_be_bytes());
        }
    }
    aes.encrypt(into)?;
    // Four blocks at a time become wide instructions.
    let (wide, narrow) = into.as_flattened_mut().as_chunks_mut::<64>();
    let (from_wide, from_narrow) = from.as_flattened().as_chunks::<64>();
    for (pads, bytes) in wide.iter_mut().zip(from_wide) {
        *pads = xor(*pads, *bytes);
    }
    for (pad, block) in narrow.as_chunks_mut::<16>().0.iter_mut().zip(from_narrow.as_chunks().0) {
        *pad = xor(*pad, *block);
    }
    Ok(())
}
