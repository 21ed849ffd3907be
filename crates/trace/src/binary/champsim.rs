//! ChampSim's instructions: little-endian records of a fixed size, with no header.
//!
//! Each has the instruction's address, two branch flags, the registers that it writes and reads,
//! and the addresses that it stores to and loads from. Zero marks an unused register or address.

use super::registers::Registers;
use crate::input::{BLOCK, Input, append};
use crate::record::Cause;
use crate::source::Source;
use crate::{ErrorKind, Kind, Record, VirtualAddress};

pub(crate) const STANDARD: Layout = Layout { size: 64, destinations: 2, stores_at: 16 };
pub(crate) const CLOUDSUITE: Layout = Layout { size: 96, destinations: 4, stores_at: 24 };

/// What differs between ChampSim's two records.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    size: usize,
    /// How many registers, and how many addresses, an instruction can write.
    destinations: usize,
    stores_at: usize,
}

/// How many registers, and how many addresses, an instruction can read.
const SOURCES: usize = 4;

impl Layout {
    /// Whether a file starts with such records. Having no magic number, it must show a run of them.
    pub(crate) fn fits(self, head: &[u8]) -> bool {
        const RUN: usize = 16;
        let enough = head.len() >= 2 * self.size || head.len() == self.size;
        enough && head.chunks_exact(self.size).take(RUN).all(|bytes| self.decode(bytes).is_ok())
    }

    pub(crate) fn reader(self, input: Input) -> impl Source {
        Reader { layout: self, input, buffer: Vec::new(), offset: 0, registers: Registers::new() }
    }

    fn decode(self, bytes: &[u8]) -> Result<Instruction<'_>, Cause> {
        let (flags, registers) = bytes[8..].split_at(2);
        let (written, read) = registers[..self.destinations + SOURCES].split_at(self.destinations);
        let (stores, loads) = bytes[self.stores_at..].as_chunks().0.split_at(self.destinations);
        let address = addresses(&bytes.as_chunks().0[..1]).next();
        let address = address.ok_or("the instruction's address is zero")??;
        if flags.iter().any(|&flag| flag > 1) {
            return Err("a branch flag is neither 0 nor 1");
        }
        Ok(Instruction { address, written, read, stores, loads: &loads[..SOURCES] })
    }
}

struct Instruction<'a> {
    address: VirtualAddress,
    written: &'a [u8],
    read: &'a [u8],
    stores: &'a [[u8; 8]],
    loads: &'a [[u8; 8]],
}

impl Instruction<'_> {
    fn execute(&self, registers: &mut Registers, records: &mut Vec<Record>) -> Result<(), Cause> {
        records.push(Record::new(Kind::Fetch, self.address, 1).counting_fetch());
        let inputs = registers.producers(self.read);
        let mut loads = 0;
        for address in addresses(self.loads) {
            let waits_for = inputs.after(loads);
            records.push(Record { waits_for, ..Record::new(Kind::Read, address?, 1) });
            loads += 1;
        }
        registers.write(self.written, inputs, loads);
        for address in addresses(self.stores) {
            records.push(Record::new(Kind::Write, address?, 1));
        }
        Ok(())
    }
}

fn addresses(slots: &[[u8; 8]]) -> impl Iterator<Item = Result<VirtualAddress, Cause>> {
    let used = slots.iter().map(|&slot| u64::from_le_bytes(slot)).filter(|&address| address != 0);
    used.map(VirtualAddress::checked)
}

struct Reader {
    layout: Layout,
    input: Input,
    buffer: Vec<u8>,
    offset: u64,
    registers: Registers,
}

impl Source for Reader {
    fn read(&mut self, records: &mut Vec<Record>) -> Result<bool, ErrorKind> {
        let size = self.layout.size;
        self.buffer.clear();
        let length = append(&mut self.input, &mut self.buffer, BLOCK.next_multiple_of(size))?;
        for bytes in self.buffer.chunks(size) {
            let result = if bytes.len() < size {
                Err("the file ends inside it, and may be truncated")
            } else {
                let instruction = self.layout.decode(bytes);
                instruction.and_then(|it| it.execute(&mut self.registers, records))
            };
            result.map_err(|cause| ErrorKind::Offset {
                offset: self.offset,
                cause: format!(
                    "no {size}-byte ChampSim record: {cause}; some forks of ChampSim write records \
                     of another size"
                ),
            })?;
            self.offset += size as u64;
        }
        Ok(length >= BLOCK.next_multiple_of(size))
    }
}
