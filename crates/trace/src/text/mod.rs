//! Formats with a record a line. Each is a [`Syntax`]; [`Reader`] does all that they share.

mod csv;
mod din;
mod dramsim;
mod fields;
mod lackey;
mod pinatrace;
mod ramulator_cpu;
mod ramulator_ldst;
mod ramulator_mem;
mod reader;
mod tidy;
mod usimm;
mod xdin;

use self::fields::Fields;
use self::reader::{Line, Reader, next_line};
use self::tidy::Window;
use crate::input::{BLOCK, Input};
use crate::record::Cause;
use crate::source::{Skips, Source};
use crate::{Format, Position, Record};

pub(crate) const DIALECTS: &[Dialect] = &[
    Dialect::of::<lackey::Lackey>(),
    Dialect::of::<din::Din>(),
    Dialect::of::<xdin::Xdin>(),
    Dialect::of::<pinatrace::Pinatrace>(),
    Dialect::of::<ramulator_cpu::RamulatorCpu>(),
    Dialect::of::<ramulator_mem::RamulatorMem>(),
    Dialect::of::<ramulator_ldst::RamulatorLdSt>(),
    Dialect::of::<dramsim::DramSim>(),
    Dialect::of::<usimm::Usimm>(),
    Dialect::of::<csv::Csv>(),
];

/// The grammar of one line of a format.
trait Syntax: Default + Send + 'static {
    const FORMAT: Format;

    /// Appends the records of the line at `fields`, or appends none and says why.
    /// Whatever it leaves of the line is ignored.
    fn parse(&mut self, fields: &mut Fields<'_>, records: &mut Vec<Record>) -> Result<(), Cause>;

    /// A shortcut for the commonest lines: the record that `parse` would give, and where it ends.
    fn parse_tidy(_line: &Window) -> Option<(Record, usize)> {
        None
    }

    /// Whether a line that is no record belongs to the format all the same.
    fn allows(&mut self, _line: &[u8]) -> bool {
        false
    }

    /// Whether a header has shown the file to be in this format, whatever its other lines hold.
    fn has_header(&self) -> bool {
        false
    }

    /// See [`Source::position`].
    fn position(&mut self) -> Position {
        Position::BeforeCaches
    }

    /// What is suspect about the input, if it ends here.
    fn warning_at_end(&self) -> Option<Cause> {
        None
    }
}

/// A [`Syntax`] as a value. Each has a line loop of its own, with the parser inlined.
pub(crate) struct Dialect {
    pub(crate) format: Format,
    pub(crate) open: fn(Input, Skips) -> Box<dyn Source>,
    fit: fn(&[u8]) -> Fit,
}

impl Dialect {
    const fn of<S: Syntax>() -> Self {
        Self {
            format: S::FORMAT,
            open: |input, skips| Box::new(Reader::<S>::new(input, skips)),
            fit: Fit::of::<S>,
        }
    }

    /// Tries the format on the first block of a file.
    pub(crate) fn fit(&self, head: &[u8]) -> Fit {
        // A line that the block cuts in two could pass for another format.
        let whole = if head.len() < BLOCK { None } else { reader::whole_lines(head) };
        (self.fit)(&head[..whole.unwrap_or(head.len())])
    }
}

/// How many lines of a sample are records of a format, and how many are foreign to it.
#[derive(Default)]
pub(crate) struct Fit {
    pub(crate) records: usize,
    pub(crate) bad: usize,
}

impl Fit {
    fn of<S: Syntax>(sample: &[u8]) -> Self {
        let (mut fit, mut syntax, mut records) = (Self::default(), S::default(), Vec::new());
        let mut fields = Fields::new(sample);
        while !fields.is_exhausted() {
            match next_line(&mut syntax, &mut fields, &mut records) {
                Line::Parsed => fit.records += 1,
                Line::Remark => {}
                Line::Bad { .. } if syntax.has_header() => fit.records += 1,
                Line::Bad { .. } => fit.bad += 1,
            }
        }
        fit
    }
}

/// The first line that is neither blank nor a comment, and its number.
pub(crate) fn first_content(text: &[u8]) -> Option<(u64, &[u8])> {
    let mut fields = Fields::new(text);
    let lines = std::iter::from_fn(|| (!fields.is_exhausted()).then(|| fields.take_line()));
    (1..).zip(lines.map(<[u8]>::trim_ascii)).find(|(_, line)| !fields::is_remark(line))
}
