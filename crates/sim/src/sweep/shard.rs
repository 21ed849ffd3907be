//! Splitting a sweep between machines.

use std::str::FromStr;

/// One of several equal parts of a sweep. It is written `2/8`, and counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

/// Text that names no [`Shard`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected I/N with I from 1 to N, such as 2/8")]
#[non_exhaustive]
pub struct ParseShardError;

impl Shard {
    /// All of a sweep.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Tasks are dealt in rounds that each start one shard later, so that a slow scheme does not
    /// always fall to the same one.
    pub(super) fn holds(self, task: usize) -> bool {
        (task + task / self.count) % self.count == self.index
    }
}

impl FromStr for Shard {
    type Err = ParseShardError;

    fn from_str(text: &str) -> Result<Self, ParseShardError> {
        let numbers = text.split_once('/').map(|(i, n)| (i.trim().parse(), n.trim().parse()));
        match numbers {
            Some((Ok(index), Ok(count))) if (1..=count).contains(&index) => {
                Ok(Self { index: index - 1, count })
            }
            _ => Err(ParseShardError),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_are_disjoint_complete_and_even() {
        for (count, tasks) in [(1, 5), (3, 9), (3, 10), (7, 3), (8, 100)] {
            let shards: Vec<Shard> =
                (1..=count).map(|index| format!("{index}/{count}").parse().unwrap()).collect();
            for task in 0..tasks {
                assert_eq!(shards.iter().filter(|shard| shard.holds(task)).count(), 1);
            }
            for shard in shards {
                let share = (0..tasks).filter(|&task| shard.holds(task)).count();
                assert!((tasks / count..=tasks.div_ceil(count)).contains(&share));
            }
        }
    }

    #[test]
    fn a_shard_outside_the_count_is_refused() {
        for text in ["0/3", "4/3", "1/0", "3", "a/b", "-1/3"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
