//! Dinero's traditional format: `2 400580`, and then anything. Every access is one aligned word.

use super::tidy::{self, Labels, Window};
use super::{Fields, Syntax};
use crate::record::Cause;
use crate::{Format, Kind, Record, VirtualAddress};

static LABELS: Labels = Labels::new(&[
    (b'0', Kind::Read),
    (b'1', Kind::Write),
    (b'2', Kind::Fetch),
    (b'3', Kind::Read),
    (b'4', Kind::CopyBack),
    (b'5', Kind::Invalidate),
]);

#[derive(Default)]
pub(super) struct Din;

impl Syntax for Din {
    const FORMAT: Format = Format::Din;

    fn parse(&mut self, fields: &mut Fields<'_>, records: &mut Vec<Record>) -> Result<(), Cause> {
        let kind = fields.label(&LABELS).ok_or("expected a label from 0 to 5")?;
        let address = fields.hex_address()?;
        fields.ignore_further()?;
        records.push(word(kind, address));
        Ok(())
    }

    #[inline(always)]
    fn parse_tidy(line: &Window) -> Option<(Record, usize)> {
        let kind = LABELS.kind(line[0]).filter(|_| line[1] == b' ')?;
        let (address, end) = tidy::address(line, 2)?;
        Some((word(kind, address), end))
    }
}

#[inline(always)]
fn word(kind: Kind, address: VirtualAddress) -> Record {
    Record::new(kind, VirtualAddress(address.0 & !3), 4).counting_fetch()
}
