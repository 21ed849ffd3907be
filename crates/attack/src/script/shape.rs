//! A script's geometry and settings, and how they are fitted to a scheme.

use memward::scheme::{Domain, Entry, Layout, Setting, Value};
use memward::{Aes, Config, ConfigError, Policy};

/// The largest memory or cache of a script, whose model is a plain array.
pub(super) const MAX_SIZE: u32 = 16 << 20;

/// The line size that schemes are most likely to accept.
const USUAL_LINE: u32 = 64;

/// Relaxing stops at a cache of this many bytes.
const ROOMY_CACHE: u32 = 64 << 10;

/// Higher settings would only make caches and pages that a script never fills.
const HIGHEST_DIAL: u64 = 8 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub(crate) size: u32,
    pub(crate) line: u32,
    pub(crate) cache: u32,
    pub(crate) ways: u32,
    pub(crate) batch: u32,
    pub(crate) fifo: bool,
    pub(crate) aes256: bool,
    /// Whether the backend starts as junk, for a scheme that must not care.
    pub(crate) junk: bool,
    /// What the backend says to [`is_local`](memward::Backend::is_local).
    pub(crate) local: bool,
    /// The seed of the keys.
    pub(crate) key: u32,
    /// The bytes of traffic after which the backend fails for good.
    pub(crate) budget: Option<u32>,
    /// The *n*-th picks a value for the *n*-th setting of whatever scheme is run.
    pub(crate) dials: Vec<u8>,
    pub(crate) settings: Vec<(String, Value)>,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            size: 16 << 10,
            line: USUAL_LINE,
            cache: 4 << 10,
            ways: 4,
            batch: 16,
            fifo: false,
            aes256: false,
            junk: false,
            local: false,
            key: 0,
            budget: None,
            dials: Vec::new(),
            settings: Vec::new(),
        }
    }
}

impl Shape {
    /// The nearest shape that `scheme` accepts, with settings in place of dials, and its layout.
    pub(crate) fn fit(&self, scheme: &'static Entry) -> Result<(Self, Layout), ConfigError> {
        let mut shape = self.clone();
        let dialled = scheme.settings().iter().zip(shape.dials.drain(..));
        let dialled = dialled.filter_map(|(setting, dial)| turn(setting, dial));
        shape.settings.splice(..0, dialled);
        loop {
            match shape.config(scheme).layout() {
                Ok(layout) => return Ok((shape, layout)),
                Err(refusal) if !shape.relax(&refusal.key) => return Err(refusal),
                Err(_) => {}
            }
        }
    }

    pub(crate) fn config(&self, scheme: &'static Entry) -> Config {
        let config = Config::new(self.size.into())
            .scheme(scheme)
            .line(self.line as usize)
            .cache(self.cache as usize)
            .ways(self.ways as usize)
            .batch(self.batch as usize)
            .policy(if self.fifo { Policy::Fifo } else { Policy::Lru })
            .aes(if self.aes256 { Aes::Bits256 } else { Aes::Bits128 })
            .allow_deferred_checks();
        self.settings.iter().fold(config, |config, (key, value)| config.set(key, value.clone()))
    }

    /// Takes one step towards an ordinary memory, at `key` if it can. False if none is left.
    fn relax(&mut self, key: &str) -> bool {
        self.relax_setting(key)
            || (key == "line" && self.relax_line())
            || (matches!(key, "cache" | "ways") && self.relax_cache())
            || (key == "size" && self.relax_size())
            || self.settings.pop().is_some()
            || self.relax_line()
            || self.relax_cache()
            || self.relax_size()
    }

    /// A number goes up to the next power of two, so that it stays as low as the scheme allows.
    fn relax_setting(&mut self, key: &str) -> bool {
        let Some(index) = self.settings.iter().position(|(known, _)| known == key) else {
            return false;
        };
        match &mut self.settings[index].1 {
            Value::Number(number @ ..HIGHEST_DIAL) => *number = (*number + 1).next_power_of_two(),
            _ => _ = self.settings.remove(index),
        }
        true
    }

    fn relax_line(&mut self) -> bool {
        let before = self.line;
        self.line =
            if before > USUAL_LINE { before / 2 } else { (before * 2).clamp(1, USUAL_LINE) };
        self.cache = (self.cache / before.max(1)).saturating_mul(self.line);
        self.line != before
    }

    fn relax_cache(&mut self) -> bool {
        if self.cache >= ROOMY_CACHE {
            return false;
        }
        if self.cache > 0 && self.ways < 8 {
            self.ways *= 2;
        }
        self.cache = (self.cache * 2).max(self.ways.saturating_mul(self.line)).max(1);
        true
    }

    fn relax_size(&mut self) -> bool {
        let before = self.size;
        self.size = (before + 1).next_power_of_two().min(MAX_SIZE);
        self.size != before
    }
}

/// The value that `dial` picks for `setting`, or none for its default. Numbers lean to the low end,
/// where counters overflow and caches thrash within a short script.
fn turn(setting: &Setting, dial: u8) -> Option<(String, Value)> {
    let pick = usize::from(dial / 4);
    let value = match (dial % 4, setting.domain()) {
        (0, _) => return None,
        (1, Domain::Number(least, _) | Domain::Bytes(least, _)) => least.into(),
        (_, Domain::Number(least, most) | Domain::Bytes(least, most)) => {
            let near = (0..4).map(|step| least.saturating_add(step));
            let round =
                (0..=HIGHEST_DIAL.ilog2()).map(|log2| 1 << log2).chain([most.min(HIGHEST_DIAL)]);
            let values: Vec<u64> =
                near.chain(round).filter(|n| (least..=most).contains(n)).collect();
            (*values.get(pick.checked_rem(values.len())?)?).into()
        }
        (_, Domain::Flag) => (pick % 2 == 1).into(),
        (_, Domain::Choice(words)) => words[pick % words.len()].into(),
        _ => return None,
    };
    Some((setting.key().to_owned(), value))
}
