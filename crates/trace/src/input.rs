//! Byte streams that cannot seek: reading them in blocks, peeking and counting.

use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) type Input = Box<dyn Read + Send>;

/// The bytes read at a time. A block and its records fit in a second-level cache.
pub(crate) const BLOCK: usize = 64 << 10;

/// Appends `length` bytes to `buffer`, or fewer at the end of the input, and says how many.
pub(crate) fn append(input: &mut Input, buffer: &mut Vec<u8>, length: usize) -> io::Result<usize> {
    buffer.reserve(length);
    input.take(length as u64).read_to_end(buffer)
}

/// Up to `length` bytes from the start of `input`, and a stream that still begins with them.
pub(crate) fn peek(mut input: Input, length: usize) -> io::Result<(Vec<u8>, Input)> {
    let mut head = Vec::new();
    append(&mut input, &mut head, length)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(input))))
}

/// A count that can still be read once its writer is buried under decoders.
#[derive(Clone, Default)]
pub(crate) struct Counter(Arc<AtomicU64>);

impl Counter {
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    /// Counts the bytes that are read from `input`.
    pub(crate) fn watch(&self, input: Input) -> Input {
        Box::new(Counted { input, counter: self.clone() })
    }
}

struct Counted {
    input: Input,
    counter: Counter,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.counter.add(length as u64);
        Ok(length)
    }
}
