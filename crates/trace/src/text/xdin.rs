//! Dinero IV's extended format: `r 7ffc1000 10`, and then anything. The size is hexadecimal.

use super::tidy::{self, Labels, Window};
use super::{Fields, Syntax};
use crate::record::Cause;
use crate::{Format, Kind, Record};

static LABELS: Labels = Labels::new(&[
    (b'r', Kind::Read),
    (b'w', Kind::Write),
    (b'i', Kind::Fetch),
    (b'm', Kind::Read),
    (b'c', Kind::CopyBack),
    (b'v', Kind::Invalidate),
]);

#[derive(Default)]
pub(super) struct Xdin;

impl Syntax for Xdin {
    const FORMAT: Format = Format::Xdin;

    fn parse(&mut self, fields: &mut Fields<'_>, records: &mut Vec<Record>) -> Result<(), Cause> {
        let kind = fields.label(&LABELS).ok_or("expected r, w, i, m, c or v")?;
        let address = fields.hex_address()?;
        let size = fields.hex().ok_or("expected a hexadecimal size")?;
        fields.ignore_further()?;
        records.push(Record::sized(kind, address, size)?.counting_fetch());
        Ok(())
    }

    #[inline(always)]
    fn parse_tidy(line: &Window) -> Option<(Record, usize)> {
        let kind = LABELS.kind(line[0]).filter(|_| line[1] == b' ')?;
        let (address, end) = tidy::address(line, 2).filter(|&(_, end)| line[end] == b' ')?;
        let (size, end) = tidy::size::<16>(line, end + 1)?;
        Some((Record::new(kind, address, size).counting_fetch(), end))
    }
}
