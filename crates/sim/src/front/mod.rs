//! The part of a machine that no scheme changes: TLBs, upper caches and the placement of pages.
//!
//! A trace passes through it once, however many schemes are run.

mod inner;
mod outer;
mod pages;
mod sources;
mod tags;

use std::mem;
use std::ops::Range;

use memward_trace::{Kind, Position, Record, Trace};

use self::inner::Inner;
use self::outer::{Cause, Outer};
use self::sources::Loads;
use self::tags::Tags;
use crate::machine::Hardware;
use crate::request::{Delay, Request, Role};
use crate::{Caches, Error};

/// A round ends after this many records, however few requests they make.
const ROUND_RECORDS: usize = 1 << 20;

/// Turns a trace into requests.
#[derive(Debug)]
pub(crate) struct Front<'a> {
    trace: &'a mut Trace,
    records: Vec<Record>,
    next: usize,
    fetches: Inner,
    data: Inner,
    outer: Outer,
    loads: Loads,
    /// What stands in for a record's instructions, if the trace counts none.
    assumed_instructions: Option<u64>,
    /// The instructions of the records that have been filtered.
    filtered: u64,
    /// Behind a cache, a write is a write-back.
    behind_caches: bool,
    memory: u64,
    /// How many copy-backs and invalidations there have been.
    maintenance: u64,
}

impl<'a> Front<'a> {
    pub(crate) fn new(trace: &'a mut Trace, hardware: &Hardware, seed: u64) -> Self {
        let before = trace.position() == Position::BeforeCaches;
        let inner = |tlb: Option<_>, l1: Option<_>| {
            let (tlb, l1) = (tlb.filter(|_| before), l1.filter(|_| before));
            Inner::new(tlb, l1, Delay::new(hardware.tlb_latency))
        };
        Self {
            records: Vec::new(),
            next: 0,
            fetches: inner(hardware.itlb, hardware.l1i),
            data: inner(hardware.dtlb, hardware.l1d),
            outer: Outer::new(hardware, before, seed),
            loads: Loads::new(),
            assumed_instructions: (!trace.counts_instructions())
                .then_some(hardware.instructions_per_access),
            filtered: 0,
            behind_caches: !before,
            memory: hardware.memory,
            maintenance: 0,
            trace,
        }
    }

    pub(crate) fn trace(&self) -> &Trace {
        self.trace
    }

    /// The instructions begun so far.
    pub(crate) fn instructions(&self) -> u64 {
        self.outer.instructions
    }

    /// What the user should hear about the trace so far.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let (mut warnings, trace, count) =
            (self.trace.warnings(), self.trace.name(), self.maintenance);
        if count > 0 {
            warnings.push(format!(
                "{trace}: {count} copy-back and invalidate records acted only on the caches above \
                 the last level"
            ));
        }
        warnings
    }

    /// Replaces `requests` with the next `count` or so. Returns whether more may follow, which
    /// they do not once the trace ends or would pass instruction `until`.
    pub(crate) fn fill(
        &mut self,
        requests: &mut Vec<Request>,
        count: usize,
        until: u64,
    ) -> Result<bool, Error> {
        let (mut more, mut seen) = (true, 0);
        while more && seen < ROUND_RECORDS && self.outer.requests.len() < count {
            if self.next == self.records.len() {
                self.next = 0;
                more = self.trace.fill(&mut self.records)?;
                seen += self.records.len();
            }
            more &= self.filter_records(count, until);
        }
        self.hand_over(requests).map(|()| more)
    }

    /// Replaces `requests` with the write-backs of all dirty lines.
    pub(crate) fn flush(&mut self, requests: &mut Vec<Request>) -> Result<(), Error> {
        self.maintain(0..0, true);
        self.hand_over(requests)
    }

    /// Flushes, and empties the caches and TLBs, as a turn of another process would.
    pub(crate) fn switch_out(&mut self, requests: &mut Vec<Request>) -> Result<(), Error> {
        self.flush(requests)?;
        self.maintain(0..0, false);
        let tlbs = [&mut self.fetches.tlb, &mut self.data.tlb];
        tlbs.into_iter().flatten().for_each(|tlb| tlb.invalidate(&(0..0)));
        Ok(())
    }

    /// The counts of the levels that it holds.
    pub(crate) fn caches(&self) -> Caches {
        let of =
            |tags: &Option<Tags>| tags.as_ref().map(|tags| tags.hits).unwrap_or_default().into();
        Caches {
            l1i: of(&self.fetches.l1),
            l1d: of(&self.data.l1),
            l2: of(&self.outer.middle),
            itlb: of(&self.fetches.tlb),
            dtlb: of(&self.data.tlb),
            ..Caches::default()
        }
    }

    /// Goes on through the batch up to `count` requests. Returns whether `until` is still ahead.
    fn filter_records(&mut self, count: usize, until: u64) -> bool {
        let records = mem::take(&mut self.records);
        let (mut left, mut ahead) = (until - self.filtered, true);
        let mut rest = &records[self.next..];
        while let [record, after @ ..] = rest {
            let begun = self.assumed_instructions.unwrap_or(record.instructions.into());
            if begun > left {
                ahead = false;
                break;
            }
            (left, rest) = (left - begun, after);
            if self.hit_again(record).is_none() {
                self.outer.instructions = until - left;
                self.filter(record);
                if self.outer.requests.len() >= count {
                    break;
                }
            }
        }
        (self.filtered, self.next) = (until - left, records.len() - rest.len());
        self.outer.instructions = if ahead { self.filtered } else { until };
        self.records = records;
        ahead
    }

    /// The short way of [`filter`](Self::filter), which most records take.
    #[inline(always)]
    fn hit_again(&mut self, record: &Record) -> Option<()> {
        match record.kind {
            Kind::Fetch => self.fetches.hit_again(&bytes_of(record), false).map(drop),
            Kind::Write => self.data.hit_again(&bytes_of(record), true).map(drop),
            Kind::Read if record.waits_for.is_empty() => {
                self.data.hit_again(&bytes_of(record), false).map(|line| self.loads.push(line))
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn filter(&mut self, record: &Record) {
        let bytes = bytes_of(record);
        let outer = &mut self.outer;
        match record.kind {
            Kind::Fetch => _ = self.fetches.access(outer, bytes, Cause::new(Role::Fetch)),
            Kind::Read => {
                let needs = self.loads.needed_by(record.waits_for);
                let cause = Cause { needs, ..Cause::new(Role::Load) };
                self.loads.push(self.data.access(outer, bytes, cause));
            }
            Kind::Write if self.behind_caches => outer.write_back(bytes),
            Kind::Write => _ = self.data.access(outer, bytes, Cause::new(Role::Store)),
            kind => {
                self.maintenance += 1;
                self.maintain(bytes, kind == Kind::CopyBack);
            }
        }
    }

    #[cold]
    fn maintain(&mut self, bytes: Range<u64>, copy_back: bool) {
        self.fetches.maintain(&mut self.outer, &bytes, copy_back);
        self.data.maintain(&mut self.outer, &bytes, copy_back);
        self.outer.maintain(bytes, copy_back);
    }

    fn hand_over(&mut self, requests: &mut Vec<Request>) -> Result<(), Error> {
        if self.outer.out_of_memory {
            let (trace, piece) = (self.trace.name().to_owned(), self.outer.pages.page_size());
            return Err(Error::OutOfMemory { trace, size: self.memory, piece });
        }
        requests.clear();
        mem::swap(requests, &mut self.outer.requests);
        Ok(())
    }
}

#[inline]
fn bytes_of(record: &Record) -> Range<u64> {
    record.address.0..record.address.0 + u64::from(record.size)
}
