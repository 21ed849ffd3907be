//! A scheme that keeps a trusted copy of each line to compare with, and has one flaw at a time.

use memward::ConfigError;
use memward::scheme::*;

pub(crate) const SOUND: u8 = 0;
pub(crate) const IGNORES_LAST_BYTE: u8 = 1;
pub(crate) const READS_TWICE: u8 = 2;
pub(crate) const TRUSTS_ZEROS: u8 = 3;
pub(crate) const IGNORES_FAILED_WRITES: u8 = 4;
pub(crate) const LEAVES_UNVERIFIED_BYTES: u8 = 5;
pub(crate) const COUNTER_WRAPS: u8 = 6;
pub(crate) const DEFERS: u8 = 7;
pub(crate) const FORGETS_BEFORE_THE_CHECK: u8 = 8;
pub(crate) const PANICS_ON_JUNK: u8 = 9;

const COUNTER_BITS: Setting = Setting::number("flawed.counter_bits", 32, 2..=32, "Counter width");

/// The scheme with `FLAW`, claiming `detection` of everything.
pub(crate) fn flawed<const FLAW: u8>(detection: Detection) -> &'static Entry {
    let entry = Entry::new("flawed", "Has a flaw", &build::<FLAW>)
        .with_protection(Protection::new(Secrecy::None, detection, detection))
        .with_settings(&[COUNTER_BITS]);
    Box::leak(Box::new(entry))
}

struct Flawed {
    flaw: u8,
    lines: Region,
    copies: Vec<Option<Vec<u8>>>,
    writes_left: u64,
    suspicious: bool,
}

fn build<const FLAW: u8>(setup: &mut Setup) -> Result<Flawed, ConfigError> {
    if setup.line.bytes() < 32 {
        return Err(setup.refuse("line", "lines of 32 bytes or more"));
    }
    Ok(Flawed {
        flaw: FLAW,
        lines: setup.layout.add(Kind::DATA, setup.lines, setup.line.bytes())?,
        copies: vec![None; setup.lines as usize],
        writes_left: 1 << setup.number(&COUNTER_BITS),
        suspicious: false,
    })
}

impl Flawed {
    fn load<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        line: Line,
        into: &mut [u8],
        at: T,
    ) -> Result<(), Fault> {
        let Some(copy) = &self.copies[line.0 as usize] else {
            into.fill(0);
            return Ok(());
        };
        bus.read(&self.lines, line.0, into, at)?;
        let checked = into.len() - usize::from(self.flaw == IGNORES_LAST_BYTE);
        let right = into[..checked] == copy[..checked];
        match self.flaw {
            READS_TWICE if right => _ = bus.read(&self.lines, line.0, into, at)?,
            COUNTER_WRAPS if self.writes_left == 0 => {
                return Err(Fault::Tampered(Evidence::Unlocated));
            }
            TRUSTS_ZEROS if into.iter().all(|&byte| byte == 0) => {}
            DEFERS | FORGETS_BEFORE_THE_CHECK => self.suspicious |= !right,
            PANICS_ON_JUNK => assert!(right, "junk"),
            _ if !right => return Err(Fault::Tampered(Evidence::Line(line))),
            _ => {}
        }
        Ok(())
    }

    fn store<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        line: Line,
        bytes: &[u8],
        at: T,
    ) -> Result<(), Fault> {
        self.writes_left = self.writes_left.saturating_sub(1);
        match bus.write(&self.lines, line.0, bytes, at) {
            Ok(_) => self.copies[line.0 as usize] = Some(bytes.to_vec()),
            Err(_) if self.flaw == IGNORES_FAILED_WRITES => {}
            Err(fault) => return Err(fault.fatal()),
        }
        Ok(())
    }
}

impl<T: Time> Scheme<T> for Flawed {
    fn fetch(
        &mut self,
        bus: &mut Bus<T>,
        _: &mut Cache,
        line: Line,
        into: &mut [u8],
        at: T,
    ) -> Result<Fetched<T>, Fault> {
        self.load(bus, line, into, at).map(|()| Fetched::new(Ready::at(at)))
    }

    fn evict(
        &mut self,
        bus: &mut Bus<T>,
        cache: &mut Cache,
        line: Line,
        slot: Slot,
        at: T,
    ) -> Result<(), Fault> {
        self.store(bus, line, cache.bytes(slot), at)
    }

    fn forget(&mut self) {
        self.suspicious &= self.flaw != FORGETS_BEFORE_THE_CHECK;
    }

    fn check(&mut self, _: &mut Bus<T>, _: &mut Cache, at: T) -> Result<T, Fault> {
        if self.suspicious { Err(Fault::Tampered(Evidence::Unlocated)) } else { Ok(at) }
    }

    fn batched(&mut self) -> Option<&mut dyn Batched<T>> {
        (self.flaw == LEAVES_UNVERIFIED_BYTES).then_some(self)
    }
}

impl<T: Time> Batched<T> for Flawed {
    fn read(&mut self, bus: &mut Bus<T>, run: Run, into: &mut [u8], at: T) -> Result<(), Fault> {
        self.read_scattered(bus, &run.lines().collect::<Vec<_>>(), into, at)
    }

    fn read_scattered(
        &mut self,
        bus: &mut Bus<T>,
        lines: &[Line],
        into: &mut [u8],
        at: T,
    ) -> Result<(), Fault> {
        let mut lines = lines.iter().zip(into.chunks_mut(self.lines.item_len()));
        lines.try_for_each(|(&line, into)| self.load(bus, line, into, at))
    }

    fn write(
        &mut self,
        bus: &mut Bus<T>,
        _: &Cache,
        run: Run,
        bytes: &[u8],
        at: T,
    ) -> Result<(), Fault> {
        let mut lines = run.lines().zip(bytes.chunks(self.lines.item_len()));
        lines.try_for_each(|(line, bytes)| self.store(bus, line, bytes, at))
    }
}
