//! Built-in workloads, which stand in for a trace.

mod generator;
mod parameters;
mod shuffle;

use std::fmt;
use std::path::Path;

pub(crate) use self::generator::Generator;

/// A seeded pattern of 8-byte data accesses, taken before caches.
///
/// [`Trace::open`](crate::Trace::open) takes one where a path would go, as `workload:NAME` and
/// then any [`PARAMETERS`](Self::PARAMETERS):
///
/// ```
/// use memward_trace::{Options, Summary, Trace};
///
/// let mut trace = Trace::open("workload:chase,footprint=1MiB,length=20k", &Options::default())?;
/// let summary = Summary::of(&mut trace)?;
/// assert_eq!((summary.reads, summary.footprint_bytes), (20_000, 1 << 20));
/// # Ok::<(), memward_trace::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Workload {
    /// Sweeps the footprint from start to end, again and again.
    Stream,
    /// STREAM's `c[i] = a[i]`.
    StreamCopy,
    /// STREAM's `b[i] = q * c[i]`.
    StreamScale,
    /// STREAM's `c[i] = a[i] + b[i]`.
    StreamAdd,
    /// STREAM's `a[i] = b[i] + q * c[i]`.
    StreamTriad,
    /// Independent accesses, spread evenly.
    Random,
    /// Reads that each wait for the one before, on a random cycle through every line.
    Chase,
    /// Independent accesses to lines whose popularity follows a power law.
    Skewed,
}

impl Workload {
    /// Every workload.
    pub const ALL: &[Self] = &[
        Self::Stream,
        Self::StreamCopy,
        Self::StreamScale,
        Self::StreamAdd,
        Self::StreamTriad,
        Self::Random,
        Self::Chase,
        Self::Skewed,
    ];

    /// The name and the meaning of every parameter.
    pub const PARAMETERS: &[(&str, &str)] = &[
        ("footprint", "The bytes that the accesses range over, 4KiB to 64TiB; default 64MiB"),
        ("length", "The number of accesses, such as 500k, up to 1T; default 2M"),
        ("instructions", "The instructions for each access, 1 to 1M; default 4"),
        ("writes", "The fraction of accesses that write (stream, random, skewed); default 0.3"),
        ("stride", "The bytes from one element to the next (stream and its kernels); default 8"),
        ("skew", "The exponent of the power law, 0 (uniform) to 4 (skewed); default 1"),
        ("seed", "The seed of the random choices; default the run's seed"),
    ];

    /// The name that follows `workload:`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Stream => "stream",
            Self::StreamCopy => "stream-copy",
            Self::StreamScale => "stream-scale",
            Self::StreamAdd => "stream-add",
            Self::StreamTriad => "stream-triad",
            Self::Random => "random",
            Self::Chase => "chase",
            Self::Skewed => "skewed",
        }
    }

    /// One line on what the workload does.
    pub const fn description(self) -> &'static str {
        match self {
            Self::Stream => "Sweeps the footprint from start to end, again and again",
            Self::StreamCopy => "STREAM's copy kernel: c[i] = a[i]",
            Self::StreamScale => "STREAM's scale kernel: b[i] = q * c[i]",
            Self::StreamAdd => "STREAM's add kernel: c[i] = a[i] + b[i]",
            Self::StreamTriad => "STREAM's triad kernel: a[i] = b[i] + q * c[i]",
            Self::Random => "Independent accesses, spread evenly",
            Self::Chase => "Pointer chase: each read waits for the one before",
            Self::Skewed => "Independent accesses, most of them to a few scattered lines",
        }
    }

    /// Whether [`Trace::open`](crate::Trace::open) takes `path` for a workload and not a file.
    pub fn is_named_by(path: impl AsRef<Path>) -> bool {
        specification(path.as_ref()).is_some()
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What follows `workload:` in a path that names one.
pub(crate) fn specification(path: &Path) -> Option<&str> {
    path.to_str()?.strip_prefix("workload:")
}
