//! Valgrind's Lackey: `I  0401ab70,3`, ` L 1ffefff8a8,8`, and likewise `S` and `M`.

use super::{Fields, Syntax};
use crate::record::Cause;
use crate::{Format, Kind, Record};

#[derive(Default)]
pub(super) struct Lackey;

impl Syntax for Lackey {
    const FORMAT: Format = Format::Lackey;

    #[inline(always)]
    fn parse(&mut self, fields: &mut Fields<'_>, records: &mut Vec<Record>) -> Result<(), Cause> {
        let letter = fields.letter();
        let kind = match letter {
            Some(b'i') => Kind::Fetch,
            Some(b'l' | b'm') => Kind::Read,
            Some(b's') => Kind::Write,
            _ => return Err("expected I, L, S or M (is the program's own output mixed in?)"),
        };
        let address = fields.hex_address()?;
        if !fields.punctuation(b',') {
            return Err("expected a comma and a size after the address");
        }
        let size = fields.decimal().ok_or("expected a decimal size")?;
        fields.end()?;
        let record = Record::sized(kind, address, size)?.counting_fetch();
        records.push(record);
        if letter == Some(b'm') {
            records.push(Record { kind: Kind::Write, ..record });
        }
        Ok(())
    }

    /// Valgrind's own messages, which start with its process number, and superblock marks.
    fn allows(&mut self, line: &[u8]) -> bool {
        match line.split_first_chunk() {
            Some((b"==" | b"--" | b"**", [b'0'..=b'9', ..])) => true,
            Some((b"SB" | b"sb", address @ [b' ' | b'\t', ..])) => {
                Fields::new(address).hex().is_some()
            }
            _ => false,
        }
    }
}
