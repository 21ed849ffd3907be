//! A table with a header that names `op`, `address` and optionally `size` and `instructions`.
//!
//! Columns come in any order, and others are ignored. Commas, semicolons or tabs part them.

use csv_core::{ReadFieldResult, ReaderBuilder};

use super::fields::is_remark;
use super::{Fields, Syntax};
use crate::error::nearest;
use crate::record::Cause;
use crate::{Format, Kind, Record};

#[derive(Default)]
pub(super) struct Csv {
    table: Option<Table>,
}

impl Syntax for Csv {
    const FORMAT: Format = Format::Csv;

    fn parse(&mut self, fields: &mut Fields<'_>, records: &mut Vec<Record>) -> Result<(), Cause> {
        let line = fields.line();
        match &mut self.table {
            _ if is_remark(line) => return Err("it is a comment"),
            Some(table) => records.push(table.row(line)?),
            // Building a CSV parser is slow, and detection offers every line of every trace.
            None if !line.windows(7).any(|word| word.eq_ignore_ascii_case(b"address")) => {
                return Err(NO_HEADER);
            }
            None => self.table = Some(Table::from_header(line)?),
        }
        Ok(())
    }

    fn has_header(&self) -> bool {
        self.table.is_some()
    }

    /// What spreadsheets write for an empty row, and Excel's hint at the delimiter.
    fn allows(&mut self, line: &[u8]) -> bool {
        line.iter().all(|byte| b",;\t \"".contains(byte)) || line.starts_with(b"sep=")
    }
}

const NO_HEADER: Cause = "expected a header that names op and address";

const COLUMNS: [&str; 4] = ["op", "address", "size", "instructions"];

const OPERATIONS: &[(&str, Kind)] = &[
    ("r", Kind::Read),
    ("w", Kind::Write),
    ("i", Kind::Fetch),
    ("read", Kind::Read),
    ("write", Kind::Write),
    ("fetch", Kind::Fetch),
    ("load", Kind::Read),
    ("store", Kind::Write),
    ("copy-back", Kind::CopyBack),
    ("invalidate", Kind::Invalidate),
];

struct Table {
    cells: Cells,
    /// Where each of [`COLUMNS`] is.
    columns: [Option<usize>; 4],
    width: usize,
}

impl Table {
    fn from_header(line: &[u8]) -> Result<Self, Cause> {
        let header = b",;\t".iter().find_map(|&delimiter| {
            let mut cells = Cells::new(delimiter);
            cells.split(line).ok()?;
            let name = |index| String::from_utf8_lossy(cells.get(index)).to_lowercase();
            let names: Vec<_> = (0..cells.ends.len()).map(name).collect();
            let columns = COLUMNS.map(|column| names.iter().position(|name| name == column));
            (!columns[..2].contains(&None)).then_some((cells, names, columns))
        });
        let (cells, names, columns) = header.ok_or(NO_HEADER)?;
        let mut others = names.iter().enumerate().filter(|&(at, _)| !columns.contains(&Some(at)));
        if others
            .any(|(_, name)| COLUMNS.contains(&&**name) || nearest(name, &COLUMNS[2..]).is_some())
        {
            return Err("a column is named twice, or is a misspelt size or instructions");
        }
        Ok(Self { cells, columns, width: names.len() })
    }

    fn row(&mut self, line: &[u8]) -> Result<Record, Cause> {
        self.cells.split(line)?;
        if (self.width..self.cells.ends.len()).any(|index| !self.cells.get(index).is_empty()) {
            return Err("it has more cells than the header");
        }
        let [mut op, mut address, size, instructions] = self
            .columns
            .map(|at| at.map_or(&[][..], |at| self.cells.get(at)))
            .map(without_zero_fraction)
            .map(Fields::new);
        let kind = op.keyword(OPERATIONS).filter(|_| op.is_exhausted());
        let kind = kind.ok_or("op is not read, write, fetch, copy-back, invalidate, r, w or i")?;
        let start = address.address().ok().filter(|_| address.is_exhausted()).ok_or(
            "address is not a 64-bit whole number, in decimal or with 0x (a spreadsheet rounds \
             long numbers unless they are text)",
        )?;
        let size = whole_number(size, 1).ok_or("size is not a whole number")?;
        let instructions = whole_number(instructions, 0).and_then(|count| count.try_into().ok());
        let instructions = instructions.ok_or("instructions is not a whole number below 2^32")?;
        Ok(Record::sized(kind, start, size)?.with_instructions(instructions))
    }
}

fn whole_number(mut cell: Fields<'_>, if_empty: u64) -> Option<u64> {
    if cell.is_exhausted() { Some(if_empty) } else { cell.number().filter(|_| cell.is_exhausted()) }
}

/// pandas writes 8 as `8.0` in a column with gaps. Three zeros could be thousands, and stay.
fn without_zero_fraction(cell: &[u8]) -> &[u8] {
    cell.strip_suffix(b".0").or(cell.strip_suffix(b".00")).unwrap_or(cell)
}

/// The unquoted cells of one line, in buffers that every line reuses.
struct Cells {
    reader: csv_core::Reader,
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Cells {
    fn new(delimiter: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(delimiter).build();
        Self { reader, text: Vec::new(), ends: Vec::new() }
    }

    fn split(&mut self, line: &[u8]) -> Result<(), Cause> {
        self.reader.reset();
        self.text.resize(line.len() + 1, 0);
        self.ends.clear();
        let mut end = 0;
        for mut input in [line, b"\n"] {
            while !input.is_empty() {
                let (result, read, written) = self.reader.read_field(input, &mut self.text[end..]);
                input = &input[read..];
                end += written;
                if let ReadFieldResult::Field { record_end } = result {
                    self.ends.push(end);
                    if record_end {
                        return Ok(());
                    }
                }
            }
        }
        Err("a quoted cell does not end on its line")
    }

    /// A cell without the blanks around it; empty if the line is too short to have it.
    fn get(&self, index: usize) -> &[u8] {
        let Some(&end) = self.ends.get(index) else { return &[] };
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.text[start..end].trim_ascii()
    }
}
