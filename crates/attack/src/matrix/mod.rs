//! The detection matrix: many trials of one attack on one scheme.

mod planner;

use core::fmt;

use memward::ConfigError;
use memward::scheme::{Detection, Entry};

use crate::{Failure, Outcome};
use planner::Planner;

/// A kind of attack that the matrix has a row for. Each trial makes one [`Attack`](crate::Attack)
/// of that kind.
///
/// ```
/// use memward::schemes::{BONSAI, XOM};
/// use memward_attack::AttackKind;
///
/// let (trials, seed) = (10, 0);
/// assert_eq!(AttackKind::Rollback.measure(&BONSAI, trials, seed)?.detected, trials);
///
/// let row = AttackKind::Rollback.measure(&XOM, trials, seed)?;
/// assert!(row.missed > 0 && !row.contradicts_claims());
/// # Ok::<(), memward::ConfigError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AttackKind {
    /// Flip a bit of a written line or of any kind of metadata.
    Spoof,
    /// Move a written line with its own metadata, or a written block of metadata, onto another.
    Splice,
    /// Put back a line with all, none or some of the metadata that was written with it.
    Replay,
    /// Put back the whole backend.
    Rollback,
    /// Drop one write, or all from some point on.
    Drop,
    /// Zero an item, a line with its metadata, or a region.
    Zero,
    /// Store only the start of a write, and report success.
    Tear,
    /// Answer one read wrongly and the next truly.
    Garble,
    /// Fail a call. That is no lie, so the right outcome is harmless.
    Fail,
}

/// How a scheme fared against one kind of attack.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row {
    /// The scheme.
    pub scheme: &'static Entry,
    /// The attack.
    pub attack: AttackKind,
    /// Trials with an integrity error, at the latest in the full check that ends each.
    pub detected: u64,
    /// Those of the detected trials in which wrong data was handed out first.
    pub detected_after_wrong_data: u64,
    /// Trials with wrong data and no integrity error.
    pub missed: u64,
    /// Trials with neither.
    pub harmless: u64,
    /// The greatest [delay](Outcome::delay) of a detected trial.
    pub max_delay: Option<u64>,
    /// The first trial that the oracle failed.
    pub failure: Option<Failure>,
    total_delay: u64,
}

impl AttackKind {
    /// In the order of reports.
    pub const ALL: &[Self] = &[
        Self::Spoof,
        Self::Splice,
        Self::Replay,
        Self::Rollback,
        Self::Drop,
        Self::Zero,
        Self::Tear,
        Self::Garble,
        Self::Fail,
    ];

    /// Its name in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Spoof => "spoof",
            Self::Splice => "splice",
            Self::Replay => "replay",
            Self::Rollback => "rollback",
            Self::Drop => "drop",
            Self::Zero => "zero",
            Self::Tear => "tear",
            Self::Garble => "garble",
            Self::Fail => "fail",
        }
    }

    /// Tries the attack `trials` times on `scheme` with its default settings, each time on a
    /// fresh memory. Within one release, equal seeds give equal rows.
    ///
    /// # Errors
    /// If the scheme accepts no small memory.
    pub fn measure(
        self,
        scheme: &'static Entry,
        trials: u64,
        seed: u64,
    ) -> Result<Row, ConfigError> {
        let mut planner = Planner::new(scheme, seed)?;
        let mut row = Row {
            scheme,
            attack: self,
            detected: 0,
            detected_after_wrong_data: 0,
            missed: 0,
            harmless: 0,
            max_delay: None,
            failure: None,
            total_delay: 0,
        };
        for _ in 0..trials {
            match planner.trial(self).run(scheme) {
                Ok(outcome) => row.add(&outcome),
                Err(failure) => {
                    row.add(&failure.outcome);
                    row.failure.get_or_insert(*failure);
                }
            }
        }
        Ok(row)
    }
}

impl fmt::Display for AttackKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Row {
    /// The number of trials.
    pub fn trials(&self) -> u64 {
        self.detected + self.missed + self.harmless
    }

    /// The worst that any trial showed, or nothing if all were harmless.
    pub fn measured(&self) -> Option<Detection> {
        match self {
            Self { missed: 1.., .. } => Some(Detection::Missed),
            Self { detected_after_wrong_data: 1.., .. } => Some(Detection::AtCheck),
            Self { detected: 1.., .. } => Some(Detection::Caught),
            _ => None,
        }
    }

    /// What the scheme promises against the attack, or nothing if that is not tampering.
    pub fn claimed(&self) -> Option<Detection> {
        use AttackKind::*;
        let claims = self.scheme.protection();
        match self.attack {
            Spoof | Splice | Tear | Garble => Some(claims.forgery),
            Replay | Rollback | Drop | Zero => Some(claims.replay),
            Fail => None,
        }
    }

    /// Whether a trial showed less protection than the scheme claims, or failed in another way.
    pub fn contradicts_claims(&self) -> bool {
        let weaker = match self.claimed() {
            Some(Detection::Missed) => false,
            Some(Detection::AtCheck) => self.missed > 0,
            _ => self.missed + self.detected_after_wrong_data > 0,
        };
        weaker || self.failure.is_some()
    }

    /// The mean [delay](Outcome::delay) of the detected trials.
    pub fn mean_delay(&self) -> Option<f64> {
        (self.detected > 0).then(|| self.total_delay as f64 / self.detected as f64)
    }

    fn add(&mut self, outcome: &Outcome) {
        let wrong = outcome.wrong_reads > 0;
        if outcome.detected {
            self.detected += 1;
            self.detected_after_wrong_data += u64::from(wrong);
            self.total_delay += outcome.delay;
            self.max_delay = self.max_delay.max(Some(outcome.delay));
        } else if wrong {
            self.missed += 1;
        } else {
            self.harmless += 1;
        }
    }
}
