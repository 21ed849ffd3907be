//! Ramulator's processor traces. A line starts with the instructions before its access.
//!
//! Behind a cache, `3 20734016` is a miss and `8 20841280 20918976` a miss with a write-back.
//! Before caches, lines are `3 20734016 R` and `8 20841280 W`.

use super::{Fields, Syntax};
use crate::record::Cause;
use crate::{Format, Kind, Position, Record};

#[derive(Default)]
pub(super) struct RamulatorCpu {
    /// Which form the file has, once a third field has shown it.
    form: Option<Position>,
}

impl Syntax for RamulatorCpu {
    const FORMAT: Format = Format::RamulatorCpu;

    fn parse(&mut self, fields: &mut Fields<'_>, records: &mut Vec<Record>) -> Result<(), Cause> {
        let instructions = fields.gap()?;
        let read = Record::new(Kind::Read, fields.address()?, 1).with_instructions(instructions);
        if fields.at_end() {
            records.push(read);
            return Ok(());
        }
        let mut third = *fields;
        if let Ok(kind) = third.read_or_write() {
            third.end()?;
            self.settle(Position::BeforeCaches)?;
            records.push(Record { kind, ..read });
        } else {
            let write_back = Record::new(Kind::Write, fields.address()?, 1);
            fields.end()?;
            self.settle(Position::BehindCaches)?;
            records.extend([read, write_back]);
        }
        Ok(())
    }

    fn position(&mut self) -> Position {
        *self.form.get_or_insert(Position::BehindCaches)
    }
}

impl RamulatorCpu {
    fn settle(&mut self, form: Position) -> Result<(), Cause> {
        if *self.form.get_or_insert(form) == form {
            Ok(())
        } else {
            Err("the file mixes lines from before caches (R or W) with lines from behind them")
        }
    }
}
