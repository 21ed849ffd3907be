//! gem5's packet traces: `gem5`, a header, then packets, each a protobuf message after its length.

use prost::Message;

use crate::input::{BLOCK, Input, append};
use crate::source::{Skips, Source};
use crate::{ErrorKind, Kind, Record, VirtualAddress};

const MAGIC: &[u8] = b"gem5";
const MAX_MESSAGE: usize = 1 << 20;
/// The longest varint.
const MAX_PREFIX: usize = 10;
const INSTRUCTION_FETCH: u32 = 0x100;

/// Whether a file starts as a packet trace does, and not as text about gem5: the header's length
/// is followed by the tag of its first field.
pub(crate) fn fits(head: &[u8]) -> bool {
    let Some(mut rest) = head.strip_prefix(MAGIC) else { return false };
    prost::decode_length_delimiter(&mut rest).is_err() || rest.first().is_none_or(|&tag| tag < b' ')
}

pub(crate) struct Reader {
    input: Input,
    buffer: Vec<u8>,
    /// Where the next message starts in the file.
    offset: u64,
    skips: Skips,
}

impl Reader {
    pub(crate) fn new(mut input: Input, skips: Skips) -> Result<Self, ErrorKind> {
        let mut magic = Vec::new();
        append(&mut input, &mut magic, MAGIC.len())?;
        if magic != MAGIC {
            return Err(at(0, "no gem5 packet trace: it does not start with \"gem5\""));
        }
        Ok(Self { input, buffer: Vec::new(), offset: MAGIC.len() as u64, skips })
    }
}

impl Source for Reader {
    fn read(&mut self, records: &mut Vec<Record>) -> Result<bool, ErrorKind> {
        let more = append(&mut self.input, &mut self.buffer, BLOCK)? == BLOCK;
        let mut rest = &self.buffer[..];
        while let Some((message, after)) = split_message(rest, self.offset)? {
            let is_header = self.offset == MAGIC.len() as u64;
            if !is_header {
                let packet = Packet::decode(message).map_err(|error| {
                    at(
                        self.offset,
                        format!("no gem5 packet; is this an instruction trace? {error}"),
                    )
                })?;
                match packet.record() {
                    Ok(record) => records.push(record),
                    Err(cause) => self.skips.skip(|advice| at(self.offset, cause + advice))?,
                }
            }
            self.offset += (rest.len() - after.len()) as u64;
            rest = after;
        }
        if !more && !rest.is_empty() {
            return Err(at(self.offset, "the file ends inside a gem5 message, so it is truncated"));
        }
        self.buffer.drain(..self.buffer.len() - rest.len());
        Ok(more)
    }

    fn skipped(&self) -> u64 {
        self.skips.count()
    }

    fn warnings(&self) -> Vec<String> {
        self.skips.warning().into_iter().collect()
    }
}

type Split<'a> = (&'a [u8], &'a [u8]);

/// The first message of `bytes` and what follows it, if the whole of it is there.
fn split_message(bytes: &[u8], offset: u64) -> Result<Option<Split<'_>>, ErrorKind> {
    let mut rest = bytes;
    match prost::decode_length_delimiter(&mut rest) {
        Ok(length) if length <= MAX_MESSAGE => Ok(rest.split_at_checked(length)),
        Err(_) if bytes.len() < MAX_PREFIX => Ok(None),
        _ => Err(at(offset, "a gem5 message is over the limit of 1 MiB, so the file is damaged")),
    }
}

/// The fields of gem5's `Packet` message that memward uses.
#[derive(Message)]
struct Packet {
    #[prost(uint32, optional, tag = "2")]
    command: Option<u32>,
    #[prost(uint64, optional, tag = "3")]
    address: Option<u64>,
    #[prost(uint32, optional, tag = "4")]
    size: Option<u32>,
    #[prost(uint32, tag = "5")]
    flags: u32,
}

impl Packet {
    fn record(&self) -> Result<Record, String> {
        let (Some(command), Some(address), Some(size)) = (self.command, self.address, self.size)
        else {
            return Err("the gem5 packet lacks a command, an address or a size".to_owned());
        };
        let kind = match command {
            1 | 22 | 24 | 25 if self.flags & INSTRUCTION_FETCH != 0 => Kind::Fetch,
            1 | 22 | 24 | 25 => Kind::Read,
            4 | 7 | 9 | 16 => Kind::Write,
            _ => {
                return Err(format!(
                    "gem5 command {command} is no known read or write (the numbers differ between \
                     versions of gem5)"
                ));
            }
        };
        Ok(Record::sized(kind, VirtualAddress::checked(address)?, size.into())?)
    }
}

fn at(offset: u64, cause: impl Into<String>) -> ErrorKind {
    ErrorKind::Offset { offset, cause: cause.into() }
}
