//! The scripts of the matrix's trials.

use core::ops::Range;

use chacha20::ChaCha8Rng;
use memward::ConfigError;
use memward::rand_core::{Rng, SeedableRng};
use memward::scheme::{Entry, Kind, Layout};

use crate::script::Shape;
use crate::{Attack, AttackKind, Operation, Script, Span, Step, Target};

/// The size of a trial's memory.
const SIZE: u32 = 64 << 10;

/// A trial fills this many consecutive bytes, so that a target is in use even where lines move.
const WORKING_SET: u32 = 8 << 10;

/// How many random accesses follow the attack, before the full check.
const ACCESSES: usize = 32;

/// Writes the script of each trial.
pub(super) struct Planner {
    shape: Shape,
    layout: Layout,
    random: ChaCha8Rng,
    /// Where the working set starts.
    base: u32,
}

impl Planner {
    pub(super) fn new(scheme: &'static Entry, seed: u64) -> Result<Self, ConfigError> {
        let (shape, layout) = Shape { size: SIZE, ..Shape::default() }.fit(scheme)?;
        Ok(Self { shape, layout, random: ChaCha8Rng::seed_from_u64(seed), base: 0 })
    }

    pub(super) fn trial(&mut self, kind: AttackKind) -> Script {
        self.base = u32::from(self.pick(0..(SIZE / WORKING_SET) as u16)) * WORKING_SET;
        let fill = Operation::Write { span: Span { offset: self.base, len: WORKING_SET }, fill: 1 };
        let mut steps = vec![fill.into(), Operation::ClearCaches.into()];
        let update = [Operation::Write { span: self.line(), fill: 2 }, Operation::ClearCaches];
        let (attack, update) = ([self.attack(kind).into()], update.map(Step::from));
        match kind {
            AttackKind::Drop | AttackKind::Tear | AttackKind::Fail => {
                steps.extend(attack.into_iter().chain(update))
            }
            _ => steps.extend(update.into_iter().chain(attack)),
        }
        for _ in 0..ACCESSES {
            let span = self.line();
            steps.push(Step::Operation(match self.pick(0..4) {
                0 => Operation::Write { span: Span { len: 8, ..span }, fill: 3 },
                _ => Operation::Read(span),
            }));
        }
        let (key, local) = (self.random.next_u32(), self.choose([false, true]));
        Script { shape: Shape { key, local, ..self.shape.clone() }, steps }
    }

    fn attack(&mut self, kind: AttackKind) -> Attack {
        // The update of one line, which ends just before the attack, takes two steps.
        let age = 2;
        let regions = self.layout.regions();
        let lines =
            regions.iter().position(|region| region.kind() == Kind::DATA).unwrap_or(0) as u8;
        let count = regions.len().max(1) as u16;
        let any = self.pick(0..count) as u8;
        // An update writes to each region at most about once.
        let write = self.pick(0..count.min(3));
        let region = self.choose([lines, lines, any]);
        let latest = |region| Target::Written { region, rank: 0 };
        match kind {
            AttackKind::Spoof => {
                let target = Target::Written { region: any, rank: self.pick(0..256) };
                Attack::Flip { target, bit: self.pick(0..u16::MAX) }
            }
            AttackKind::Splice => Attack::Splice {
                target: latest(region),
                onto: self.pick(1..64),
                with: u8::MAX,
                exchange: self.choose([false, true]),
            },
            AttackKind::Replay => {
                let some = self.random.next_u64();
                Attack::Replay {
                    target: latest(region),
                    age,
                    others: self.choose([u64::MAX, 0, some]),
                }
            }
            AttackKind::Rollback => Attack::Rollback { age: self.choose([age, age, u16::MAX]) },
            AttackKind::Drop => match self.choose([false, true]) {
                true => Attack::Drop { skip: 0, writes: u16::MAX },
                false => Attack::Drop { skip: write, writes: 1 },
            },
            AttackKind::Zero => {
                let whole = Target::Item { region: any, index: 0 };
                let (target, items, with) = self.choose([
                    (latest(any), 1, 0),
                    (latest(lines), 1, u8::MAX),
                    (whole, u16::MAX, 0),
                ]);
                Attack::Zero { target, items, with }
            }
            // An odd length is never a whole number of items, so this drops no write outright.
            AttackKind::Tear => Attack::Tear { skip: write, kept: self.pick(0..32) | 1 },
            AttackKind::Garble => {
                Attack::Garble { skip: self.pick(0..16), byte: self.pick(0..u16::MAX) }
            }
            AttackKind::Fail => Attack::Fail { skip: self.pick(0..16), kept: self.pick(0..64) },
        }
    }

    /// A line of the working set.
    fn line(&mut self) -> Span {
        let len = self.shape.line;
        Span { offset: self.base + u32::from(self.pick(0..(WORKING_SET / len) as u16)) * len, len }
    }

    fn choose<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[usize::from(self.pick(0..N as u16))]
    }

    fn pick(&mut self, range: Range<u16>) -> u16 {
        range.start + (self.random.next_u64() % range.len() as u64) as u16
    }
}
