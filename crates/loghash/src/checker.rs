//! LHash (Suh et al., Figure 3).

use alloc::collections::BTreeSet;
use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use memward_core::{
    Arrival, Bus, ConfigError, Evidence, Fault, Keys, Layout, Line, Run, Stamp, StampFormat,
    Stamps, Time,
};

use crate::{Lines, MultisetHash};

/// The name under which checks are [counted](Bus::count).
pub const CHECKS: &str = "checks";

/// An element of a log is a line's number and stamp, in 8 bytes each, and then the line.
const HEADER: usize = 16;

/// The parameters of a [`LogChecker`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LogShape {
    /// The number of lines.
    pub lines: u64,
    /// The length of a line in bytes.
    pub line_len: usize,
    /// The number of lines in a page, which are added to the log together. Default 64.
    pub page: usize,
    /// The time stamps. Default 32 bits, unbuffered.
    pub stamps: StampFormat,
    /// Check after this many lines have been read or written; zero, the default, for never.
    pub period: u64,
}

impl LogShape {
    /// The first two parameters, and defaults for the rest.
    pub const fn new(lines: u64, line_len: usize) -> Self {
        Self { lines, line_len, page: 64, stamps: StampFormat::new(32, 0, 0), period: 0 }
    }
}

/// Logs every line read and written, and checks later that each read gave the latest write.
///
/// The logs balance only if each uncached line has exactly one write that has not been read back,
/// and a cached line has none. So the caller must log a read whenever a line enters its cache,
/// even to be overwritten, and a write whenever one leaves, even clean.
///
/// # Errors
/// Methods fail with [`Fault::Tampered`] if the logs or a stamp are wrong. After
/// [`Fault::Backend`] nothing has been logged, and the call may be repeated. After any other
/// fault the checker must not be used again.
///
/// # Panics
/// Methods panic on a line that is past the end or of the wrong length.
pub struct LogChecker {
    shape: LogShape,
    read_hash: MultisetHash,
    write_hash: MultisetHash,
    timer: Stamp,
    stamps: Stamps,
    /// Trusted, unlike the paper's page table: a line that is added and listed twice can be wiped.
    pages: BTreeSet<u64>,
    accesses: u64,
    /// Writes that join `write_hash` only if all goes well.
    pending: MultisetHash,
    element: Vec<u8>,
}

#[expect(clippy::missing_errors_doc, reason = "the same for all methods, and given on the type")]
impl LogChecker {
    /// Adds the stamps to `layout`, and derives the key `log hash`. It fails if a parameter is out
    /// of range.
    pub fn new(layout: &mut Layout, keys: &Keys, shape: &LogShape) -> Result<Self, ConfigError> {
        if shape.page == 0 {
            return Err(ConfigError::new("page", "a page must hold a line"));
        }
        let empty = MultisetHash::new(keys.key("log hash"));
        Ok(Self {
            shape: *shape,
            read_hash: empty.clone(),
            write_hash: empty.clone(),
            timer: Stamp(0),
            stamps: Stamps::new(layout, shape.lines, shape.stamps)?,
            pages: BTreeSet::new(),
            accesses: 0,
            pending: empty,
            element: vec![0; HEADER + shape.line_len],
        })
    }

    /// Must come before each read of `line`. It runs the check if that is due or the timer could
    /// run out, and adds the line's page, as zeros, if that is new. Returns when it ends.
    pub fn prepare<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        lines: &mut impl Lines,
        is_cached: impl Fn(Line) -> bool,
        line: Line,
        mut at: T,
    ) -> Result<T, Fault> {
        self.assert_has(line);
        let due = self.shape.period != 0 && self.accesses >= self.shape.period;
        if due || self.timer == self.stamps.max() {
            at = bus.foreground(|bus| self.check(bus, lines, is_cached, at))?;
        }
        let page = line.0 / self.shape.page as u64;
        if !self.pages.contains(&page) {
            bus.unmetered(|bus| self.add_page(bus, lines, page, at))?;
        }
        Ok(at)
    }

    /// Logs that `bytes`, which arrive at `arrival`, were read from `line` into the cache: the
    /// paper's read-chunk.
    pub fn log_read<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        line: Line,
        bytes: &[u8],
        arrival: Arrival<T>,
        at: T,
    ) -> Result<(), Fault> {
        self.assert_has(line);
        self.element[HEADER..].copy_from_slice(bytes);
        let (stamp, _) = self.add_to_read_log(bus, line, arrival.last, at)?;
        let next = stamp.0.checked_add(1).map(Stamp).filter(|&next| next <= self.stamps.max());
        self.timer = self.timer.max(next.ok_or(Fault::Exhausted)?);
        self.accesses += 1;
        Ok(())
    }

    /// Logs that `line` has left the cache holding `bytes`, and stamps it: the paper's write-chunk.
    /// If it changed, the caller has stored it.
    pub fn log_write<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        line: Line,
        bytes: &[u8],
        at: T,
    ) -> Result<(), Fault> {
        self.assert_has(line);
        self.stamps.write(bus, Run::single(line), self.timer, at)?;
        self.element[HEADER..].copy_from_slice(bytes);
        self.write_hash.insert(element(&mut self.element, line, self.timer));
        bus.hash(self.element.len(), at);
        self.accesses += 1;
        Ok(())
    }

    /// The integrity check: reads every uncached line of the pages in use, compares the logs, and
    /// starts new ones. Returns when it ends.
    pub fn check<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        lines: &mut impl Lines,
        is_cached: impl Fn(Line) -> bool,
        at: T,
    ) -> Result<T, Fault> {
        bus.count(CHECKS, 1);
        self.pending.clear();
        let (mut next, mut end) = (0, at);
        while let Some(&page) = self.pages.range(next..).next() {
            end = end.max(self.read_page(bus, lines, &is_cached, page, at).map_err(Fault::fatal)?);
            next = page + 1;
        }
        if self.read_hash != self.write_hash {
            return Err(Fault::Tampered(Evidence::Unlocated));
        }
        core::mem::swap(&mut self.write_hash, &mut self.pending);
        self.read_hash.clear();
        (self.timer, self.accesses) = (Stamp(0), 0);
        Ok(end)
    }

    /// The first line at or after `from` in a page that is in use.
    pub fn next_in_use(&self, from: Line) -> Option<Line> {
        let page = self.pages.range(from.0 / self.shape.page as u64..).next()?;
        Some(self.page(*page).first.max(from)).filter(|line| line.0 < self.shape.lines)
    }

    /// Empties the buffer of stamps.
    pub fn forget(&mut self) {
        self.stamps.forget();
    }

    /// The bytes of trusted heap that it holds, besides about 16 for each page in use.
    pub fn heap_size(&self) -> usize {
        self.stamps.heap_size() + self.element.len() + 3 * blake3::KEY_LEN
    }

    /// The paper's add-chunk, for each line of `page`.
    fn add_page<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        lines: &mut impl Lines,
        page: u64,
        at: T,
    ) -> Result<(), Fault> {
        self.pending.clear();
        self.element.fill(0);
        for line in self.page(page).lines() {
            lines.write(bus, line, &self.element[HEADER..], at)?;
            self.pending.insert(element(&mut self.element, line, self.timer));
        }
        self.stamps.write(bus, self.page(page), self.timer, at)?;
        self.write_hash.merge(&self.pending);
        self.pages.insert(page);
        Ok(())
    }

    /// Reads the uncached lines of `page` out of the old logs and into the new, with stamp zero.
    fn read_page<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        lines: &mut impl Lines,
        is_cached: &impl Fn(Line) -> bool,
        page: u64,
        at: T,
    ) -> Result<T, Fault> {
        let mut end = at;
        for line in self.page(page).lines().filter(|&line| !is_cached(line)) {
            let arrived = lines.read(bus, line, &mut self.element[HEADER..], at)?;
            let (_, logged) = self.add_to_read_log(bus, line, arrived, at)?;
            self.pending.insert(element(&mut self.element, line, Stamp(0)));
            end = end.max(logged).max(bus.hash(self.element.len(), arrived));
        }
        Ok(end.max(self.stamps.write(bus, self.page(page), Stamp(0), at)?))
    }

    /// Adds the line in `self.element` to the read log, under its stored stamp.
    fn add_to_read_log<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        line: Line,
        arrived: T,
        at: T,
    ) -> Result<(Stamp, T), Fault> {
        let (stamp, stamped) = self.stamps.read(bus, line, at)?;
        // No write has such a stamp yet, and a later one could be made to match it.
        if stamp > self.timer {
            return Err(Fault::Tampered(Evidence::Line(line)));
        }
        self.read_hash.insert(element(&mut self.element, line, stamp));
        Ok((stamp, bus.hash(self.element.len(), arrived.max(stamped))))
    }

    fn assert_has(&self, line: Line) {
        assert!(line.0 < self.shape.lines, "a line of the memory");
    }

    fn page(&self, page: u64) -> Run {
        let first = page * self.shape.page as u64;
        Run {
            first: Line(first),
            count: (self.shape.lines - first).min(self.shape.page as u64) as usize,
        }
    }
}

impl fmt::Debug for LogChecker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LogChecker").field("shape", &self.shape).finish_non_exhaustive()
    }
}

/// Completes the element whose line is already in `buffer`.
fn element(buffer: &mut [u8], line: Line, stamp: Stamp) -> &[u8] {
    buffer[..8].copy_from_slice(&line.0.to_le_bytes());
    buffer[8..HEADER].copy_from_slice(&stamp.0.to_le_bytes());
    buffer
}
