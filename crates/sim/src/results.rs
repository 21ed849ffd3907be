//! What a run measured. The names of these fields are those of the JSON output.

use std::collections::BTreeMap;

use memward::Stats;
use memward::scheme::{Hits, Protection};
use serde::{Deserialize, Serialize};

use crate::Resolved;

/// One scheme on one trace.
///
/// Nothing of the warm-up is in it. Counts include the closing flush and check; `cycles` and
/// `breakdown` do not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// The trace's name.
    pub trace: String,
    /// Whether the trace was taken behind a cache, and so entered at the last level.
    pub behind_caches: bool,
    /// The scheme's name.
    pub scheme: String,
    /// The scheme that `slowdown` is relative to.
    pub baseline: String,
    /// The settings of the hardware and of this scheme.
    pub machine: Resolved,
    /// The seed of the keys and of random placement.
    pub seed: u64,
    /// The instructions that were run before measuring began.
    pub warmup: u64,
    /// The instructions that were measured.
    pub instructions: u64,
    /// Whether the trace counts none, so that `core.instructions_per_access` stood in.
    pub instructions_assumed: bool,
    /// The time that they took.
    pub cycles: u64,
    /// The time that they took under the baseline.
    pub baseline_cycles: u64,
    /// `cycles` over `baseline_cycles`.
    pub slowdown: f64,
    /// Where the cycles went.
    pub breakdown: Breakdown,
    /// The time of the flush and the check that follow the last instruction.
    pub closing: Closing,
    /// How the program's own lines fared in each cache.
    pub caches: Caches,
    /// How the scheme's searches for metadata on the trusted side fared.
    pub metadata: Lookups,
    /// What crossed the memory bus.
    pub bus: BusTraffic,
    /// The scheme's own counts, such as `permutations`.
    pub events: BTreeMap<String, u64>,
    /// What the address bus showed.
    pub leakage: Leakage,
    /// The bytes of metadata stored for each byte of data.
    pub space_overhead: f64,
    /// What the scheme claims to protect against.
    pub protection: Claims,
}

/// Cycles by what the core was doing, or waiting for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Breakdown {
    /// Starting instructions.
    pub execution: u64,
    /// TLB misses of the core.
    pub tlb: u64,
    /// Lookups in the caches below the L1s.
    pub cache: u64,
    /// Lines on their way from memory, until they are decrypted.
    pub memory: u64,
    /// Lines that are decrypted but not yet verified.
    pub verification: u64,
    /// A full queue of write-backs and other background work.
    pub background: u64,
    /// Work of the scheme that stops the core, such as a permutation on demand or a check.
    pub maintenance: u64,
}

impl Breakdown {
    /// Each part with its name, from the core outwards.
    pub fn parts(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        [
            ("execution", self.execution),
            ("tlb", self.tlb),
            ("cache", self.cache),
            ("memory", self.memory),
            ("verification", self.verification),
            ("background", self.background),
            ("maintenance", self.maintenance),
        ]
        .into_iter()
    }

    pub(crate) fn total(&self) -> u64 {
        self.parts().map(|(_, cycles)| cycles).sum()
    }

    pub(crate) fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            execution: combine(self.execution, other.execution),
            tlb: combine(self.tlb, other.tlb),
            cache: combine(self.cache, other.cache),
            memory: combine(self.memory, other.memory),
            verification: combine(self.verification, other.verification),
            background: combine(self.background, other.background),
            maintenance: combine(self.maintenance, other.maintenance),
        }
    }
}

/// The cycles that follow the last instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Closing {
    /// Writing back every dirty line and all metadata.
    pub flush_cycles: u64,
    /// The check of a scheme that defers it.
    pub check_cycles: u64,
}

/// The counts of each cache. Those of a level that is absent or bypassed are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Caches {
    /// The first-level instruction cache.
    pub l1i: Lookups,
    /// The first-level data cache.
    pub l1d: Lookups,
    /// The second level.
    pub l2: Lookups,
    /// The third level.
    pub l3: Lookups,
    /// The instruction TLB.
    pub itlb: Lookups,
    /// The data TLB.
    pub dtlb: Lookups,
}

impl Caches {
    pub(crate) fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        let zip = |one: Lookups, other: Lookups| Lookups {
            lookups: combine(one.lookups, other.lookups),
            misses: combine(one.misses, other.misses),
        };
        Self {
            l1i: zip(self.l1i, other.l1i),
            l1d: zip(self.l1d, other.l1d),
            l2: zip(self.l2, other.l2),
            l3: zip(self.l3, other.l3),
            itlb: zip(self.itlb, other.itlb),
            dtlb: zip(self.dtlb, other.dtlb),
        }
    }
}

/// How a cache fared. An access counts once for each line that it touches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lookups {
    /// Times that it was asked.
    pub lookups: u64,
    /// Times that it did not have what was wanted.
    pub misses: u64,
}

impl Lookups {
    /// The share of lookups that hit, if there were any.
    pub fn hit_rate(self) -> Option<f64> {
        Hits { lookups: self.lookups, misses: self.misses }.rate()
    }
}

impl From<Hits> for Lookups {
    fn from(Hits { lookups, misses }: Hits) -> Self {
        Self { lookups, misses }
    }
}

/// What crossed the memory bus, by kind: `data`, `tag`, `counter`, `node` and so on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BusTraffic {
    /// Bytes read from memory.
    pub read_bytes: BTreeMap<String, u64>,
    /// Bytes written to memory.
    pub written_bytes: BTreeMap<String, u64>,
    /// The cycles for which the bus was held, with short transfers taking a whole burst.
    pub busy_cycles: u64,
}

impl BusTraffic {
    /// The bytes of `kind` that went either way.
    pub fn bytes(&self, kind: &str) -> u64 {
        [&self.read_bytes, &self.written_bytes].iter().filter_map(|bytes| bytes.get(kind)).sum()
    }

    pub(crate) fn new(stats: &Stats, busy_cycles: u64) -> Self {
        let mut bus = Self { busy_cycles, ..Self::default() };
        for (kind, traffic) in &stats.traffic {
            bus.read_bytes.insert(kind.name().to_owned(), traffic.read);
            bus.written_bytes.insert(kind.name().to_owned(), traffic.written);
        }
        bus
    }
}

/// How often the address bus showed that a line was used again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Leakage {
    /// Data lines that were read or written, other than by a permutation.
    pub transfers: u64,
    /// Those whose address had been on the bus since their chunk was last permuted, or at all
    /// under a scheme that never permutes.
    pub repeats: u64,
}

impl Leakage {
    /// The share of transfers that repeat an address, if there were any.
    pub fn rate(self) -> Option<f64> {
        (self.transfers > 0).then(|| self.repeats as f64 / self.transfers as f64)
    }
}

/// A scheme's [`Protection`], in words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Claims {
    /// Whether data is secret.
    pub secrecy: String,
    /// What becomes of a line that is spoofed or spliced.
    pub forgery: String,
    /// What becomes of a line that is replayed.
    pub replay: String,
    /// What the address bus shows.
    pub addresses: String,
}

impl From<Protection> for Claims {
    fn from(protection: Protection) -> Self {
        Self {
            secrecy: protection.secrecy.to_string(),
            forgery: protection.forgery.to_string(),
            replay: protection.replay.to_string(),
            addresses: protection.addresses.to_string(),
        }
    }
}
