//! Compressed streams.
//!
//! The codecs are called directly: niffler stops without a word after the first of several xz
//! streams, and its writers cannot report a failure to finish.

use std::io::{self, Read};

use crate::input::{Counter, Input, peek};

/// Decompresses `input` if its first bytes call for it, and counts the stored bytes in `consumed`.
pub(crate) fn decompress(input: Input, consumed: &Counter) -> io::Result<Input> {
    let (magic, input) = peek(consumed.watch(input), 10)?;
    // Each of these decoders reads on through concatenated members.
    let (codec, decoder): (_, Input) = match magic[..] {
        [0x1f, 0x8b, 8, ..] => ("gzip", Box::new(flate2::read::MultiGzDecoder::new(input))),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            ("xz", Box::new(liblzma::read::XzDecoder::new_multi_decoder(input)))
        }
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => {
            ("bzip2", Box::new(bzip2::read::MultiBzDecoder::new(input)))
        }
        // pzstd starts its files with a skippable frame.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            ("zstd", Box::new(zstd::Decoder::new(input)?))
        }
        _ => return Ok(input),
    };
    Ok(Box::new(Explained { codec, decoder, consumed: consumed.clone() }))
}

/// A decoder whose errors say where it stopped and what that likely means.
struct Explained {
    codec: &'static str,
    decoder: Input,
    consumed: Counter,
}

impl Read for Explained {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.decoder.read(buffer).map_err(|error| {
            let (codec, offset) = (self.codec, self.consumed.get());
            let message = match error.kind() {
                io::ErrorKind::UnexpectedEof => format!(
                    "the {codec} stream breaks off at offset {offset}: the file is truncated, \
                     perhaps by an unfinished download or copy"
                ),
                _ if error.raw_os_error().is_some() => return error,
                _ => format!("the {codec} stream is damaged before offset {offset}: {error}"),
            };
            io::Error::new(error.kind(), message)
        })
    }
}
