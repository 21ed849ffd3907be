//! Scripts as text: a version line, then a keyword and its arguments on each line.

use core::fmt;
use core::iter::Peekable;
use core::str::{FromStr, SplitWhitespace};

use memward::scheme::Value;

use super::shape::MAX_SIZE;
use super::{Attack, Operation, Script, Shape, Span, Step, Target};

const HEADER: [&str; 2] = ["script", "1"];

/// Text that is not a [`Script`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {reason}")]
#[non_exhaustive]
pub struct ParseError {
    /// The line at fault, counted from 1.
    pub line: usize,
    /// What is wrong with it.
    pub reason: String,
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Shape {
            size,
            line,
            cache,
            ways,
            batch,
            fifo,
            aes256,
            junk,
            local,
            key,
            budget,
            dials,
            settings,
        } = &self.shape;
        writeln!(f, "{}", HEADER.join(" "))?;
        writeln!(f, "size {size}\nline {line}\ncache {cache}\nways {ways}\nbatch {batch}")?;
        writeln!(f, "key {key}")?;
        budget.iter().try_for_each(|budget| writeln!(f, "budget {budget}"))?;
        let flags = [("fifo", fifo), ("aes256", aes256), ("junk", junk), ("local", local)];
        flags.iter().filter(|(_, set)| **set).try_for_each(|(name, _)| writeln!(f, "{name}"))?;
        if !dials.is_empty() {
            writeln!(f, "dials {}", joined(dials))?;
        }
        settings.iter().try_for_each(|(key, value)| writeln!(f, "set {key} {value}"))?;
        self.steps.iter().try_for_each(|step| writeln!(f, "{step}"))
    }
}

impl FromStr for Script {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut lines = (1..)
            .zip(text.trim_start_matches('\u{feff}').lines())
            .map(|(number, line)| (number, line.split('#').next().unwrap_or_default().trim()))
            .filter(|(_, line)| !line.is_empty());
        let (line, header) = lines.next().unwrap_or((1, ""));
        if !header.split_whitespace().eq(HEADER) {
            let reason = format!("a script starts with `{}`", HEADER.join(" "));
            return Err(ParseError { line, reason });
        }
        let mut script = Self::default();
        for (line, text) in lines {
            let mut words = Words(text.split_whitespace().peekable());
            (words.add_to(&mut script).and_then(|()| words.end()))
                .map_err(|reason| ParseError { line, reason })?;
        }
        Ok(script)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operation(operation) => operation.fmt(f),
            Self::Attack(attack) => attack.fmt(f),
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(span) => write!(f, "read {span}"),
            Self::ReadMany(spans) => write!(f, "read_many {}", joined(spans)),
            Self::Write { span, fill } => write!(f, "write {span} {fill}"),
            Self::Hammer { span, times } => write!(f, "hammer {span} {times}"),
            Self::Flush => write!(f, "flush"),
            Self::ClearCaches => write!(f, "clear_caches"),
            Self::Check => write!(f, "check"),
            Self::Verify => write!(f, "verify"),
        }
    }
}

impl fmt::Display for Attack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flip { target, bit } => write!(f, "flip {target} {bit}"),
            Self::Splice { target, onto, with, exchange } => {
                write!(f, "splice {target} {onto} {with} {exchange}")
            }
            Self::Replay { target, age, others } => write!(f, "replay {target} {age} {others}"),
            Self::Rollback { age } => write!(f, "rollback {age}"),
            Self::Zero { target, items, with } => write!(f, "zero {target} {items} {with}"),
            Self::Drop { skip, writes } => write!(f, "drop {skip} {writes}"),
            Self::Tear { skip, kept } => write!(f, "tear {skip} {kept}"),
            Self::Garble { skip, byte } => write!(f, "garble {skip} {byte}"),
            Self::Stale { skip, age } => write!(f, "stale {skip} {age}"),
            Self::Fail { skip, kept } => write!(f, "fail {skip} {kept}"),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.offset, self.len)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Written { region, rank } => write!(f, "written:{region}:{rank}"),
            Self::Item { region, index } => write!(f, "item:{region}:{index}"),
        }
    }
}

fn joined(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}

/// The rest of a line.
struct Words<'a>(Peekable<SplitWhitespace<'a>>);

type Parsed<T> = Result<T, String>;

impl<'a> Words<'a> {
    fn add_to(&mut self, Script { shape, steps }: &mut Script) -> Parsed<()> {
        match self.word()? {
            "size" => shape.size = self.size()?,
            "line" => shape.line = self.size()?,
            "cache" => shape.cache = self.size()?,
            "ways" => shape.ways = self.size()?,
            "batch" => shape.batch = self.size()?,
            "key" => shape.key = self.next()?,
            "budget" => shape.budget = Some(self.next()?),
            "fifo" => shape.fifo = true,
            "aes256" => shape.aes256 = true,
            "junk" => shape.junk = true,
            "local" => shape.local = true,
            "dials" => shape.dials = self.all(Self::next)?,
            "set" => shape.settings.push((self.next()?, self.value()?)),
            keyword => steps.push(self.step(keyword)?),
        }
        Ok(())
    }

    fn step(&mut self, keyword: &str) -> Parsed<Step> {
        Ok(Step::Operation(match keyword {
            "read" => Operation::Read(self.span()?),
            "read_many" => Operation::ReadMany(self.all(Self::span)?),
            "write" => Operation::Write { span: self.span()?, fill: self.next()? },
            "hammer" => Operation::Hammer { span: self.span()?, times: self.next()? },
            "flush" => Operation::Flush,
            "clear_caches" => Operation::ClearCaches,
            "check" => Operation::Check,
            "verify" => Operation::Verify,
            _ => return self.attack(keyword).map(Step::Attack),
        }))
    }

    fn attack(&mut self, keyword: &str) -> Parsed<Attack> {
        Ok(match keyword {
            "flip" => Attack::Flip { target: self.target()?, bit: self.next()? },
            "splice" => Attack::Splice {
                target: self.target()?,
                onto: self.next()?,
                with: self.next()?,
                exchange: self.next()?,
            },
            "replay" => {
                Attack::Replay { target: self.target()?, age: self.next()?, others: self.next()? }
            }
            "rollback" => Attack::Rollback { age: self.next()? },
            "zero" => {
                Attack::Zero { target: self.target()?, items: self.next()?, with: self.next()? }
            }
            "drop" => Attack::Drop { skip: self.next()?, writes: self.next()? },
            "tear" => Attack::Tear { skip: self.next()?, kept: self.next()? },
            "garble" => Attack::Garble { skip: self.next()?, byte: self.next()? },
            "stale" => Attack::Stale { skip: self.next()?, age: self.next()? },
            "fail" => Attack::Fail { skip: self.next()?, kept: self.next()? },
            _ => return Err(format!("`{keyword}` is no parameter, operation or attack")),
        })
    }

    fn span(&mut self) -> Parsed<Span> {
        Ok(Span { offset: self.next()?, len: self.next()? })
    }

    fn target(&mut self) -> Parsed<Target> {
        let word = self.word()?;
        match word.split(':').collect::<Vec<_>>()[..] {
            ["written", region, rank] => {
                Ok(Target::Written { region: parse(region)?, rank: parse(rank)? })
            }
            ["item", region, index] => {
                Ok(Target::Item { region: parse(region)?, index: parse(index)? })
            }
            _ => Err(format!("`{word}` is neither written:REGION:RANK nor item:REGION:INDEX")),
        }
    }

    fn size(&mut self) -> Parsed<u32> {
        let size = self.next()?;
        if size > MAX_SIZE { Err(format!("{size} is more than {MAX_SIZE}")) } else { Ok(size) }
    }

    fn value(&mut self) -> Parsed<Value> {
        let word = self.word()?;
        Ok(word.parse().map(Value::Number).or(word.parse().map(Value::Flag)).unwrap_or(word.into()))
    }

    fn all<T>(&mut self, one: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        core::iter::from_fn(|| self.0.peek().is_some().then(|| one(self))).collect()
    }

    fn next<T: FromStr<Err: fmt::Display>>(&mut self) -> Parsed<T> {
        parse(self.word()?)
    }

    fn word(&mut self) -> Parsed<&'a str> {
        self.0.next().ok_or_else(|| "an argument is missing".into())
    }

    fn end(&mut self) -> Parsed<()> {
        self.0.next().map_or(Ok(()), |word| Err(format!("`{word}` is one argument too many")))
    }
}

fn parse<T: FromStr<Err: fmt::Display>>(word: &str) -> Parsed<T> {
    word.parse().map_err(|error| format!("`{word}`: {error}"))
}
