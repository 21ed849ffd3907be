//! Log-hash checking (Suh et al., section 3.2).

use memward_loghash::{CHECKS, LogChecker, LogShape};

use super::otp::{self, Otp};
use super::pair::{Checker, Clear, Pair, Storage, Verdict};
use super::shared::{STAMP_BUFFER, STAMP_GROUP, stamp_format};
use crate::ConfigError;
use crate::scheme::*;

/// Multiset hashes of all reads and writes, compared at a [check](crate::Memory::check). It keeps
/// nothing secret, and needs [`allow_deferred_checks`](crate::Config::allow_deferred_checks).
pub static LHASH: Entry = Entry::new("lhash", "Multiset-hash logs, compared at a check", &lhash)
    .with_protection(Protection::new(Secrecy::None, Detection::AtCheck, Detection::AtCheck))
    .with_settings(&[STAMP_BITS, PERIOD, PAGE, STAMP_BUFFER, STAMP_GROUP])
    .with_events(&[CHECKS]);

/// [`OTP`](super::OTP) under [`LHASH`]: the pair that Suh et al. propose. Until a check, an
/// adversary can flip chosen bits of what the program reads.
pub static OTP_LHASH: Entry =
    Entry::new("otp+lhash", "Counter-mode pads under multiset-hash logs", &otp_lhash)
        .with_protection(Protection::new(
            Secrecy::FromObserver,
            Detection::AtCheck,
            Detection::AtCheck,
        ))
        .with_settings(&[otp::STAMP_BITS, STAMP_BITS, PERIOD, PAGE, STAMP_BUFFER, STAMP_GROUP])
        .with_events(&[CHECKS, "rekeys"]);

const STAMP_BITS: Setting = Setting::number(
    "lhash.stamp_bits",
    32,
    2..=64,
    "Width of the log's time stamps; a check comes before they run out",
);

const PERIOD: Setting = Setting::number(
    "lhash.check_period",
    0,
    0..=1 << 62,
    "Lines fetched or evicted between checks; 0 for checks on request only",
);

const PAGE: Setting = Setting::bytes(
    "lhash.page",
    4096,
    16..=2 << 20,
    "Memory that joins the log together, when it is first touched",
);

fn lhash(setup: &mut Setup) -> Result<Pair<Clear, LogChecker>, ConfigError> {
    let storage = Storage::new(setup)?;
    Ok(Pair::new(Clear, log(setup, &storage)?, storage))
}

fn otp_lhash(setup: &mut Setup) -> Result<Pair<Otp, LogChecker>, ConfigError> {
    let (cipher, storage) = Otp::new(setup)?;
    Ok(Pair::new(cipher, log(setup, &storage)?, storage))
}

fn log(setup: &mut Setup, storage: &Storage) -> Result<LogChecker, ConfigError> {
    let mut shape = LogShape::new(setup.lines, storage.record_len());
    shape.page = (setup.number(&PAGE) as usize).div_ceil(setup.line.bytes());
    shape.stamps = stamp_format(setup, setup.number(&STAMP_BITS));
    shape.period = setup.number(&PERIOD);
    LogChecker::new(&mut setup.layout, &setup.keys, &shape)
}

impl Checker for LogChecker {
    const LOGS: bool = true;

    fn prepare<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        cache: &Cache,
        storage: &mut Storage,
        line: Line,
        at: T,
    ) -> Result<T, Fault> {
        LogChecker::prepare(self, bus, storage, |line| cache.find(line.0).is_some(), line, at)
    }

    fn verify<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        _: &mut Cache,
        line: Line,
        record: &[u8],
        arrival: Arrival<T>,
        at: T,
    ) -> Result<Verdict<T>, Fault> {
        self.log_read(bus, line, record, arrival, at)?;
        Ok(Verdict { written: true, at })
    }

    fn vouch<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        _: &mut Cache,
        line: Line,
        record: &[u8],
        at: T,
    ) -> Result<(), Fault> {
        self.log_write(bus, line, record, at)
    }

    fn forget(&mut self) {
        LogChecker::forget(self);
    }

    fn check<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        cache: &Cache,
        storage: &mut Storage,
        at: T,
    ) -> Result<T, Fault> {
        LogChecker::check(self, bus, storage, |line| cache.find(line.0).is_some(), at)
    }

    fn next_written<T: Time>(
        &mut self,
        _: &mut Bus<T>,
        _: &mut Cache,
        _: &Storage,
        from: Line,
        _: T,
    ) -> Result<Option<Line>, Fault> {
        Ok(self.next_in_use(from))
    }

    fn heap_size(&self) -> usize {
        LogChecker::heap_size(self)
    }
}
