//! Memory that another process can change at any moment.

use core::fmt;
use core::ops::Range;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicUsize, fence};

use memward_core::{Address, Backend, Extent, OutOfBounds};

use crate::prefetch::prefetch;

const WORD: usize = size_of::<usize>();

/// A backend in memory that is shared with another process, a host or a device.
///
/// A `&[u8]` to such memory is unsound, and lets the compiler fetch a byte once for a check and
/// again for its use. This reads each word once, atomically, into the caller's buffer.
///
/// ```
/// use std::sync::atomic::AtomicUsize;
///
/// use memward_backend::SharedMemory;
/// use memward_core::{Address, Backend};
///
/// let words = [const { AtomicUsize::new(0) }; 16];
/// let (mut ours, mut theirs) = (SharedMemory::new(&words), SharedMemory::new(&words));
/// ours.write(Address(3), b"in the open")?;
///
/// let mut bytes = [0; 4];
/// theirs.read(Address(10), &mut bytes)?;
/// assert_eq!(&bytes, b"open");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct SharedMemory<'a>(&'a [AtomicUsize]);

impl<'a> SharedMemory<'a> {
    /// A backend in `words`.
    pub fn new(words: &'a [AtomicUsize]) -> Self {
        Self(words)
    }

    /// A backend in the whole words among the `len` bytes at `start`, such as a shared mapping.
    ///
    /// # Safety
    /// `start` must be aligned for a `usize`. For all of `'a` the bytes must stay mapped for
    /// reading and writing, and this program must reach them only as atomic `usize`s. If the other
    /// side can shorten a mapped file, it can end this process with `SIGBUS`: seal its size.
    #[expect(unsafe_code, reason = "only the caller knows the mapping")]
    pub unsafe fn from_raw_parts(start: *mut u8, len: usize) -> Self {
        // SAFETY: the caller vouches for the alignment and the lifetime. Any bits are a valid
        // atomic, and atomics may change behind a shared reference.
        Self(unsafe { core::slice::from_raw_parts(start.cast(), len / WORD) })
    }

    /// The part of its first word that an unaligned access covers, and the words from that one on.
    fn locate(
        &self,
        at: Address,
        len: usize,
    ) -> Result<(Range<usize>, &'a [AtomicUsize]), OutOfBounds> {
        let start = OutOfBounds::range(at, len, size_of_val(self.0))?.start;
        let (skip, head) = (start % WORD, (start.wrapping_neg() % WORD).min(len));
        Ok((skip..skip + head, &self.0[start / WORD..]))
    }
}

impl Backend for SharedMemory<'_> {
    type Error = OutOfBounds;

    fn size(&self) -> u64 {
        size_of_val(self.0) as u64
    }

    fn read(&mut self, at: Address, into: &mut [u8]) -> Result<(), OutOfBounds> {
        let (first, words) = self.locate(at, into.len())?;
        let mut words = words.iter().map(|word| word.load(Relaxed).to_ne_bytes());
        let (head, rest) = into.split_at_mut(first.len());
        let (whole, tail) = rest.as_chunks_mut();
        if !head.is_empty() {
            head.copy_from_slice(&words.next().unwrap_or_default()[first]);
        }
        whole.iter_mut().zip(&mut words).for_each(|(bytes, word)| *bytes = word);
        if !tail.is_empty() {
            tail.copy_from_slice(&words.next().unwrap_or_default()[..tail.len()]);
        }
        Ok(())
    }

    fn write(&mut self, at: Address, bytes: &[u8]) -> Result<(), OutOfBounds> {
        let (first, words) = self.locate(at, bytes.len())?;
        let (head, rest) = bytes.split_at(first.len());
        let (whole, tail) = rest.as_chunks();
        let (before, words) = words.split_at(usize::from(!head.is_empty()));
        if let [word] = before {
            patch(word, first, head);
        }
        for (word, bytes) in words.iter().zip(whole) {
            word.store(usize::from_ne_bytes(*bytes), Relaxed);
        }
        if !tail.is_empty() {
            patch(&words[whole.len()], 0..tail.len(), tail);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), OutOfBounds> {
        fence(SeqCst);
        Ok(())
    }

    fn is_local(&self) -> bool {
        true
    }

    fn prefetch(&self, extent: Extent) {
        prefetch(self.0, extent.at.0 as usize, extent.len);
    }
}

impl fmt::Debug for SharedMemory<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedMemory").field("size", &self.size()).finish_non_exhaustive()
    }
}

/// Any other writer of the word is an adversary, so a race with it needs no care.
fn patch(word: &AtomicUsize, range: Range<usize>, bytes: &[u8]) {
    let mut whole = word.load(Relaxed).to_ne_bytes();
    whole[range].copy_from_slice(bytes);
    word.store(usize::from_ne_bytes(whole), Relaxed);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_alignment_and_length_moves_just_its_own_bytes() {
        let pattern: [u8; 4 * WORD] = core::array::from_fn(|i| i as u8 + 1);
        for start in 0..=pattern.len() {
            for end in start..=pattern.len() {
                let words = [const { AtomicUsize::new(0) }; 4];
                let (mut shared, at) = (SharedMemory::new(&words), Address(start as u64));
                shared.write(at, &pattern[start..end]).unwrap();

                let mut expected = [0; 4 * WORD];
                expected[start..end].copy_from_slice(&pattern[start..end]);
                let stored = words.each_ref().map(|word| word.load(Relaxed).to_ne_bytes());
                assert_eq!(stored.as_flattened(), expected);

                let mut bytes = [0; 4 * WORD];
                shared.read(at, &mut bytes[start..end]).unwrap();
                assert_eq!(bytes, expected);
                assert!(shared.read(at + 1, &mut bytes[start..]).is_err());
            }
        }
    }
}
