//! Scripts from a fuzzer's bytes.
//!
//! Uniform numbers would seldom use a line twice or attack one that is in use, so these lean to a
//! few hot lines, recent targets and short waits.

use arbitrary::{Arbitrary, Result, Unstructured};

use super::{Attack, Operation, Script, Shape, Span, Step, Target};

const MAX_STEPS: usize = 256;

/// Bytes of traffic, which take some milliseconds.
const BUDGET: u32 = 4 << 20;

/// How many settings a script turns. A scheme's further ones keep their defaults.
const DIALS: usize = 12;

impl Arbitrary<'_> for Script {
    fn arbitrary(u: &mut Unstructured) -> Result<Self> {
        let shape = shape(u)?;
        // The first lie ends most runs, so half of all scripts tell none.
        let hostility = u.int_in_range(0..=3u8)?;
        let mut steps = Vec::new();
        while !u.is_empty() && steps.len() < MAX_STEPS {
            steps.push(match (u.int_in_range(0..=9u8)?, hostility) {
                (0, 1) => failure(u)?.into(),
                (0, 2..) => Attack::arbitrary(u)?.into(),
                _ => operation(u, &shape)?.into(),
            });
        }
        Ok(Self { shape, steps })
    }
}

impl Arbitrary<'_> for Step {
    fn arbitrary(u: &mut Unstructured) -> Result<Self> {
        Ok(if u.ratio(1, 8u8)? {
            Self::Attack(u.arbitrary()?)
        } else {
            Self::Operation(u.arbitrary()?)
        })
    }
}

impl Arbitrary<'_> for Operation {
    fn arbitrary(u: &mut Unstructured) -> Result<Self> {
        operation(u, &Shape::default())
    }
}

impl Arbitrary<'_> for Attack {
    fn arbitrary(u: &mut Unstructured) -> Result<Self> {
        Ok(match u.int_in_range(0..=11u8)? {
            0 | 1 => Self::Flip { target: u.arbitrary()?, bit: u.arbitrary()? },
            2 => Self::Splice {
                target: u.arbitrary()?,
                onto: small(u, 13)?,
                with: subset(u)? as u8,
                exchange: u.arbitrary()?,
            },
            3 | 4 => Self::Replay { target: u.arbitrary()?, age: small(u, 7)?, others: subset(u)? },
            5 => Self::Rollback { age: small(u, 7)? },
            6 => {
                Self::Zero { target: u.arbitrary()?, items: small(u, 13)?, with: subset(u)? as u8 }
            }
            7 => Self::Drop { skip: small(u, 6)?, writes: 1 + small(u, 6)? },
            8 => Self::Tear { skip: small(u, 6)?, kept: small(u, 13)? },
            9 => Self::Garble { skip: small(u, 6)?, byte: small(u, 13)? },
            10 => Self::Stale { skip: small(u, 6)?, age: small(u, 7)? },
            _ => failure(u)?,
        })
    }
}

impl Arbitrary<'_> for Target {
    fn arbitrary(u: &mut Unstructured) -> Result<Self> {
        let (region, number) = (u.arbitrary()?, small(u, 13)?);
        Ok(match u.int_in_range(0..=3u8)? {
            3 => Self::Item { region, index: number },
            _ => Self::Written { region, rank: number },
        })
    }
}

fn shape(u: &mut Unstructured) -> Result<Shape> {
    let line = *u.choose(&[64, 64, 64, 32, 32, 16, 16, 128, 128, 256, 1024, 4096])?;
    let most_lines: u32 = *u.choose(&[16, 4, 16, 64, 64, 160, 160, 320, 1024, 8192])?;
    let most_lines = most_lines.min((256 << 10) / line);
    let size = u.int_in_range(most_lines / 4..=most_lines)? * line - u.choose(&[0, 0, 0, 5])?;
    let (sets, ways) = (*u.choose(&[0, 0, 1, 1, 2, 4, 16])?, *u.choose(&[1, 2, 2, 3, 4, 8])?);
    let flags: u8 = u.arbitrary()?;
    Ok(Shape {
        size,
        line,
        cache: sets * ways * line,
        ways,
        batch: *u.choose(&[64, 1, 2, 3, 8, 16, 100])?,
        fifo: flags & 3 == 3,
        aes256: flags >> 2 & 3 == 3,
        junk: flags >> 4 & 1 == 1,
        local: flags >> 5 & 1 == 1,
        key: u32::from(flags >> 6),
        // The smallest memories have none, so that a scheme that never returns is seen to hang.
        budget: (size > 16 * line || line > 128).then_some(BUDGET),
        dials: u.arbitrary::<[u8; DIALS]>()?.to_vec(),
        settings: Vec::new(),
    })
}

fn operation(u: &mut Unstructured, shape: &Shape) -> Result<Operation> {
    Ok(match u.int_in_range(0..=31u8)? {
        0..=8 => Operation::Read(span(u, shape)?),
        9..=20 => Operation::Write { span: span(u, shape)?, fill: small(u, 8)? as u8 },
        21 | 22 => {
            Operation::ReadMany((0..=small(u, 4)?).map(|_| span(u, shape)).collect::<Result<_>>()?)
        }
        23 => {
            let span = span(u, shape)?;
            let span = Span { len: span.len.min(2 * shape.line), ..span };
            Operation::Hammer { span, times: *u.choose(&[2, 3, 5, 9, 17, 17, 70, 140, 260])? }
        }
        24 | 25 => Operation::Flush,
        26..=29 => Operation::ClearCaches,
        30 => Operation::Check,
        _ => Operation::Verify,
    })
}

fn span(u: &mut Unstructured, shape: &Shape) -> Result<Span> {
    let (line, lines) = (shape.line, shape.size.div_ceil(shape.line));
    let first = match u.int_in_range(0..=11u32)? {
        hot @ 0..4 => hot,
        hot @ 4..8 => (lines - 1) * (hot - 3) / 4,
        _ => u.int_in_range(0..=lines - 1)?,
    };
    let (start, len) = match u.int_in_range(0..=15u8)? {
        0..=4 => (0, line),
        5..=10 => (u.int_in_range(0..=line - 1)?, u.int_in_range(0..=16)?),
        11..=13 => (u.int_in_range(0..=line - 1)?, u.int_in_range(1..=3 * line)?),
        // Long enough to go around the cache.
        14 => (0, line * u.int_in_range(8..=80)?),
        _ => (u.int_in_range(0..=line - 1)?, u.int_in_range(8 * line..=24 * line)?),
    };
    Ok(Span { offset: first * line + start, len })
}

fn failure(u: &mut Unstructured) -> Result<Attack> {
    Ok(Attack::Fail { skip: small(u, 6)?, kept: small(u, 13)? })
}

/// A number of at most `bits` bits, whose length is uniform.
fn small(u: &mut Unstructured, bits: u8) -> Result<u16> {
    let bits = u.int_in_range(0..=bits)?;
    u.int_in_range(0..=(1 << bits) - 1)
}

/// A bit mask. All, none, one and all but one are the subsets that tell most.
fn subset(u: &mut Unstructured) -> Result<u64> {
    Ok(match u.int_in_range(0..=5u8)? {
        0 | 1 => u64::MAX,
        2 => 0,
        3 => 1 << small(u, 6)?,
        4 => !(1 << small(u, 6)?),
        _ => u.arbitrary()?,
    })
}
