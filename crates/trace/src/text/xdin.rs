//! Dinero IV's extended format: `r 7ffc1000 10`, and then anything. The size is hexadecimal.

use super::{Fields, Syntax};
use crate::record::Cause;
use crate::{Format, Kind, Record};

#[derive(Default)]
pub(super) struct Xdin;

impl Syntax for Xdin {
    const FORMAT: Format = Format::Xdin;

    #[inline(always)]
    fn parse(&mut self, fields: &mut Fields<'_>, records: &mut Vec<Record>) -> Result<(), Cause> {
        let kind = match fields.letter() {
            Some(b'r' | b'm') => Kind::Read,
            Some(b'w') => Kind::Write,
            Some(b'i') => Kind::Fetch,
            Some(b'c') => Kind::CopyBack,
            Some(b'v') => Kind::Invalidate,
            _ => return Err("expected r, w, i, m, c or v"),
        };
        let address = fields.hex_address()?;
        let size = fields.hex().ok_or("expected a hexadecimal size")?;
        fields.ignore_further()?;
        records.push(Record::sized(kind, address, size)?.counting_fetch());
        Ok(())
    }
}
