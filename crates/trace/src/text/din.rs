//! Dinero's traditional format: `2 400580`, and then anything. Every access is one aligned word.

use super::{Fields, Syntax};
use crate::record::Cause;
use crate::{Format, Kind, Record, VirtualAddress};

#[derive(Default)]
pub(super) struct Din;

impl Syntax for Din {
    const FORMAT: Format = Format::Din;

    #[inline(always)]
    fn parse(&mut self, fields: &mut Fields<'_>, records: &mut Vec<Record>) -> Result<(), Cause> {
        let kind = match fields.letter() {
            Some(b'0' | b'3') => Kind::Read,
            Some(b'1') => Kind::Write,
            Some(b'2') => Kind::Fetch,
            Some(b'4') => Kind::CopyBack,
            Some(b'5') => Kind::Invalidate,
            _ => return Err("expected a label from 0 to 5"),
        };
        let word = VirtualAddress::new(fields.hex_address()?.get() & !3);
        fields.ignore_further()?;
        records.push(Record::new(kind, word, 4).counting_fetch());
        Ok(())
    }
}
