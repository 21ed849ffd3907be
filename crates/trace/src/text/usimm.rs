//! USIMM: `2 R 0x88b38078 0x3067fd11` and `5 W 0x310a47b8`. The first field counts the
//! instructions before the access, and whatever follows the address is ignored.

use super::{Fields, Syntax};
use crate::record::Cause;
use crate::{Format, Position, Record};

#[derive(Default)]
pub(super) struct Usimm;

impl Syntax for Usimm {
    const FORMAT: Format = Format::Usimm;

    fn parse(&mut self, fields: &mut Fields<'_>, records: &mut Vec<Record>) -> Result<(), Cause> {
        let instructions = fields.gap()?;
        let kind = fields.read_or_write()?;
        let address = fields.hex_address()?;
        fields.ignore_further()?;
        records.push(Record::new(kind, address, 1).with_instructions(instructions));
        Ok(())
    }

    fn position(&mut self) -> Position {
        Position::BehindCaches
    }
}
