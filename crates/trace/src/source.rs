//! The seam between a [`Trace`](crate::Trace) and whatever makes its records.

use crate::{ErrorKind, Position, Record};

/// A file reader or a workload.
pub(crate) trait Source: Send {
    /// Appends a bounded number of records, perhaps none, and says whether more may follow.
    /// Records appended before an error are good.
    fn read(&mut self, records: &mut Vec<Record>) -> Result<bool, ErrorKind>;

    /// Where the trace was taken. Asked once, after the first records are read.
    fn position(&mut self) -> Position {
        Position::BeforeCaches
    }

    /// How many lines or packets that are no record were passed over.
    fn skipped(&self) -> u64 {
        0
    }

    /// What the user should know about the input so far, although it could be read.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Applies the user's choice about input that is no record: stop at it, or count it.
pub(crate) struct Skips {
    allowed: bool,
    count: u64,
    first: Option<ErrorKind>,
}

impl Skips {
    pub(crate) fn new(allowed: bool) -> Self {
        Self { allowed, count: 0, first: None }
    }

    /// Counts one bad line or packet, or fails. `error` is given advice to end its message with.
    pub(crate) fn skip(&mut self, error: impl FnOnce(&str) -> ErrorKind) -> Result<(), ErrorKind> {
        if !self.allowed {
            return Err(error("; --skip-bad-lines skips and counts what is no record"));
        }
        self.count += 1;
        self.first.get_or_insert_with(|| error(""));
        Ok(())
    }

    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    pub(crate) fn warning(&self) -> Option<String> {
        let first = self.first.as_ref()?;
        Some(format!("skipped as no record: {}, the first at {first}", self.count))
    }
}
