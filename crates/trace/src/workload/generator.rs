//! Makes the accesses of a workload.

use chacha20::ChaCha8Rng;
use rand_core::{Rng, SeedableRng};

use super::Workload;
use super::parameters::Parameters;
use super::shuffle::Shuffle;
use crate::input::Counter;
use crate::source::Source;
use crate::{Dependences, ErrorKind, Kind, Record, VirtualAddress};

/// Where every footprint starts.
const BASE: u64 = 1 << 32;
const WORD: u16 = 8;
const LINE: u64 = crate::record::LINE as u64;
const BATCH: u64 = 4096;

/// STREAM's three arrays, which share the footprint.
#[derive(Clone, Copy)]
enum Array {
    A,
    B,
    C,
}

pub(crate) struct Generator {
    parameters: Parameters,
    random: ChaCha8Rng,
    lines: Shuffle,
    done: Counter,
}

impl Generator {
    /// Counts its accesses in `done`, which starts at zero.
    pub(crate) fn new(specification: &str, seed: u64, done: Counter) -> Result<Self, ErrorKind> {
        let parameters = Parameters::parse(specification, seed)
            .map_err(|cause| ErrorKind::Workload { cause })?;
        let mut random = ChaCha8Rng::seed_from_u64(parameters.seed);
        let lines = Shuffle::new(parameters.footprint / LINE, &mut random);
        Ok(Self { parameters, random, lines, done })
    }

    pub(crate) fn length(&self) -> u64 {
        self.parameters.length
    }

    /// The kind of an access, and its offset into the footprint.
    fn access(&mut self, index: u64) -> (Kind, u64) {
        use Array::{A, B, C};

        let Parameters { footprint, stride, .. } = self.parameters;
        match self.parameters.workload {
            Workload::Stream => (self.read_or_write(), element(index, footprint, stride)),
            Workload::StreamCopy => self.kernel(index, &[A], C),
            Workload::StreamScale => self.kernel(index, &[C], B),
            Workload::StreamAdd => self.kernel(index, &[A, B], C),
            Workload::StreamTriad => self.kernel(index, &[B, C], A),
            Workload::Random => {
                (self.read_or_write(), element(self.random.next_u64(), footprint, WORD.into()))
            }
            Workload::Chase => (Kind::Read, self.lines.get(index % (footprint / LINE)) * LINE),
            Workload::Skewed => {
                let rank = self.power_law(footprint / LINE);
                (self.read_or_write(), self.lines.get(rank) * LINE)
            }
        }
    }

    /// A loop that reads an element of each of `sources` and then writes one of `destination`.
    fn kernel(&self, index: u64, sources: &[Array], destination: Array) -> (Kind, u64) {
        let steps = sources.len() as u64 + 1;
        let (kind, array) = match sources.get((index % steps) as usize) {
            Some(&source) => (Kind::Read, source),
            None => (Kind::Write, destination),
        };
        let array_size = self.parameters.footprint / 3 / LINE * LINE;
        let within = element(index / steps, array_size, self.parameters.stride);
        (kind, array as u64 * array_size + within)
    }

    /// A rank below `count`: the floor of `x - 1`, where `x` has density proportional to
    /// `x^-skew` between 1 and `count + 1`. It is drawn by inverting the distribution function.
    fn power_law(&mut self, count: u64) -> u64 {
        let (top, power) = ((count + 1) as f64, 1.0 - self.parameters.skew);
        let uniform = self.uniform();
        let x = if power.abs() < 1e-6 {
            top.powf(uniform)
        } else {
            (1.0 + uniform * (top.powf(power) - 1.0)).powf(power.recip())
        };
        (x as u64).clamp(1, count) - 1
    }

    fn read_or_write(&mut self) -> Kind {
        if self.uniform() < self.parameters.writes { Kind::Write } else { Kind::Read }
    }

    /// A number from 0 up to, but not including, 1.
    fn uniform(&mut self) -> f64 {
        const BITS: u32 = f64::MANTISSA_DIGITS;
        (self.random.next_u64() >> (u64::BITS - BITS)) as f64 / (1u64 << BITS) as f64
    }
}

impl Source for Generator {
    fn read(&mut self, records: &mut Vec<Record>) -> Result<bool, ErrorKind> {
        let Parameters { workload, length, instructions, .. } = self.parameters;
        let start = self.done.get();
        let end = length.min(start + BATCH);
        records.extend((start..end).map(|index| {
            let (kind, offset) = self.access(index);
            let chained = workload == Workload::Chase && index > 0;
            let waits_for = if chained { Dependences::PREVIOUS } else { Dependences::NONE };
            let address = VirtualAddress(BASE + offset);
            Record { kind, address, size: WORD, instructions, waits_for }
        }));
        self.done.add(end - start);
        Ok(end < length)
    }
}

/// The offset of a word in an array of `size` bytes, where `index` wraps around at the end.
fn element(index: u64, size: u64, stride: u64) -> u64 {
    index % ((size - u64::from(WORD)) / stride + 1) * stride
}
