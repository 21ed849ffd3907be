//! DRAMSim2 and DRAMsim3: `0x2000D5C0 READ 30`. The cycle is checked but not used.

use super::{Fields, Syntax};
use crate::record::Cause;
use crate::{Format, Kind, Position, Record};

#[derive(Default)]
pub(super) struct DramSim;

impl Syntax for DramSim {
    const FORMAT: Format = Format::DramSim;

    fn parse(&mut self, fields: &mut Fields<'_>, records: &mut Vec<Record>) -> Result<(), Cause> {
        let address = fields.hex_address()?;
        let kind = fields.keyword(COMMANDS);
        let kind =
            kind.ok_or("expected READ, WRITE, IFETCH, P_MEM_RD, P_MEM_WR, P_FETCH or BOFF")?;
        fields.decimal().ok_or("expected a decimal cycle")?;
        fields.end()?;
        records.push(Record::new(kind, address, 1));
        Ok(())
    }

    fn position(&mut self) -> Position {
        Position::BehindCaches
    }
}

const COMMANDS: &[(&str, Kind)] = &[
    ("READ", Kind::Read),
    ("WRITE", Kind::Write),
    ("IFETCH", Kind::Fetch),
    ("P_MEM_RD", Kind::Read),
    ("P_MEM_WR", Kind::Write),
    ("P_FETCH", Kind::Fetch),
    ("BOFF", Kind::Write),
];
