//! What a whole trace holds.

use std::collections::HashMap;

use crate::record::LINE;
use crate::{Error, Kind, Record, Trace};

/// The totals of a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Data reads.
    pub reads: u64,
    /// Data writes.
    pub writes: u64,
    /// Instruction fetches.
    pub fetches: u64,
    /// Instructions, if the trace counts them.
    pub instructions: Option<u64>,
    /// The bytes in all the 64-byte lines that are read, written or fetched.
    pub footprint_bytes: u64,
    /// The 4 KiB pages that hold those lines.
    pub pages: u64,
}

impl Summary {
    /// Totals what is left of `trace`, in memory that grows only with the pages it touches.
    ///
    /// # Errors
    /// As [`Trace::fill`].
    pub fn of(trace: &mut Trace) -> Result<Self, Error> {
        let (mut reads, mut writes, mut fetches, mut instructions) = (0, 0, 0, 0u64);
        let mut touched = Touched::default();
        let mut batch = Vec::new();
        while trace.fill(&mut batch)? {
            for record in &batch {
                instructions = instructions.saturating_add(record.instructions.into());
                match record.kind {
                    Kind::Read => reads += 1,
                    Kind::Write => writes += 1,
                    Kind::Fetch => fetches += 1,
                    Kind::CopyBack | Kind::Invalidate => continue,
                }
                touched.insert(record);
            }
        }
        Ok(Self {
            reads,
            writes,
            fetches,
            instructions: (instructions > 0).then_some(instructions),
            footprint_bytes: touched.lines() * u64::from(LINE),
            pages: touched.pages.len() as u64,
        })
    }

    /// The share of data accesses that are writes; `None` if there are no data accesses.
    pub fn write_fraction(&self) -> Option<f64> {
        let accesses = self.reads + self.writes;
        (accesses > 0).then(|| self.writes as f64 / accesses as f64)
    }
}

/// A set of lines, as one bit a line in one word a page.
struct Touched {
    pages: HashMap<u64, u64>,
    /// Some lines known to be in the set, which spare most accesses the hashing.
    recent: [Option<u64>; 1024],
}

impl Default for Touched {
    fn default() -> Self {
        Self { pages: HashMap::new(), recent: [None; _] }
    }
}

impl Touched {
    const LINES_PER_PAGE: u64 = u64::BITS as u64;

    fn insert(&mut self, record: &Record) {
        let start = record.address.0;
        let end = start + u64::from(record.size);
        for line in start / u64::from(LINE)..end.div_ceil(LINE.into()) {
            let slot = line as usize % self.recent.len();
            if self.recent[slot].replace(line) != Some(line) {
                *self.pages.entry(line / Self::LINES_PER_PAGE).or_default() |=
                    1 << (line % Self::LINES_PER_PAGE);
            }
        }
    }

    fn lines(&self) -> u64 {
        self.pages.values().map(|lines| u64::from(lines.count_ones())).sum()
    }
}
