//! Reads `NAME,KEY=VALUE,...`.

use std::ops::RangeInclusive;

use parse_size::{ByteSuffix, Config};

use super::Workload;
use crate::error::choose;

/// A workload and its settings; [`Workload::PARAMETERS`] says what they mean.
pub(super) struct Parameters {
    pub(super) workload: Workload,
    pub(super) footprint: u64,
    pub(super) length: u64,
    pub(super) instructions: u32,
    pub(super) writes: f64,
    pub(super) stride: u64,
    pub(super) skew: f64,
    pub(super) seed: u64,
}

impl Parameters {
    pub(super) fn parse(specification: &str, seed: u64) -> Result<Self, String> {
        let mut parts = specification.split([',', ':']);
        let name = parts.next().unwrap_or_default();
        let workload = choose("workload", name, Workload::ALL, Workload::name);
        let mut parameters = Self {
            workload: workload.map_err(|error| error.to_string())?,
            footprint: 64 << 20,
            length: 2_000_000,
            instructions: 4,
            writes: 0.3,
            stride: 8,
            skew: 1.0,
            seed,
        };
        for part in parts.filter(|part| !part.trim().is_empty()) {
            let (key, value) =
                part.split_once('=').ok_or_else(|| format!("expected KEY=VALUE, not {part:?}"))?;
            parameters.set(key, value.trim())?;
        }
        if parameters.stride > parameters.footprint / 4 {
            return Err("the stride is over a quarter of the footprint".to_owned());
        }
        Ok(parameters)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        use Workload::{Chase, Random, Skewed, Stream};

        let (key, meaning) = choose("parameter", key, Workload::PARAMETERS, |(name, _)| name)
            .map_err(|error| error.to_string())?;
        let wrong = || format!("{key} cannot be {value:?}. {meaning}");
        let bytes = || Config::new().with_binary().parse_size(value).ok();
        let count = || Config::new().with_byte_suffix(ByteSuffix::Deny).parse_size(value).ok();
        let real = || value.parse().ok();
        match (key, self.workload) {
            ("footprint", _) => self.footprint = within(bytes(), 1 << 12..=1 << 46, wrong)?,
            ("length", _) => self.length = within(count(), 1..=1_000_000_000_000, wrong)?,
            ("instructions", _) => {
                self.instructions = within(count(), 1..=1_000_000, wrong)? as u32
            }
            ("seed", _) => self.seed = value.parse().map_err(|_| wrong())?,
            ("writes", Stream | Random | Skewed) => self.writes = within(real(), 0.0..=1.0, wrong)?,
            ("skew", Skewed) => self.skew = within(real(), 0.0..=4.0, wrong)?,
            ("stride", workload) if !matches!(workload, Random | Chase | Skewed) => {
                self.stride = within(bytes(), 1..=u64::MAX, wrong)?;
            }
            (_, workload) => return Err(format!("{key} does not apply to {workload}")),
        }
        Ok(())
    }
}

fn within<T: PartialOrd>(
    value: Option<T>,
    range: RangeInclusive<T>,
    wrong: impl FnOnce() -> String,
) -> Result<T, String> {
    value.filter(|value| range.contains(value)).ok_or_else(wrong)
}
