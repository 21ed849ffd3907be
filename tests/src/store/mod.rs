//! Runs a store through crashes and attacks, beside a model of what it must hold.
//!
//! It panics if a read is wrong, an open gives anything but the anchored commit, a pad is used
//! twice, or an error has no cut or attack to blame.

mod generate;
mod model;
mod pads;
mod run;

use memward::store::Options;
use memward_attack::arbitrary::Unstructured;

/// The bytes in a unit, the least that a trial writes.
pub const UNIT: u64 = 64;

/// The life of one store, from before its creation.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The store starts at half of this.
    pub max_size: u64,
    /// A unit or more.
    pub line: usize,
    /// For every open.
    pub options: Options,
    /// After these, all that was ever written is written once more, committed and read back.
    pub steps: Vec<Step>,
    /// How many writes and flushes, of backend and anchor together, succeed before each power cut.
    pub cuts: Vec<u64>,
    /// Decides keys, and what becomes of unflushed writes.
    pub seed: u64,
}

/// One thing that happens to the store.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Writes this many units from this one on, as far as the store goes.
    Write(u64, u64),
    /// Reads them.
    Read(u64, u64),
    /// Grows to this many units.
    Grow(u64),
    /// Commits.
    Commit,
    /// Changes the key.
    ChangeKey,
    /// Loses power between two calls, and opens again.
    Reopen,
    /// Fails the backend's call after this many, honestly, with this much of a write stored.
    Fail(u64, usize),
    /// Notes the backend's state, for the attacks that go back in time.
    Remember,
    /// Changes this byte of the write that is this far back.
    Flip(usize, usize),
    /// Puts back what was there before the write that is this far back.
    Replay(usize),
    /// Puts the whole backend back.
    RollBack,
    /// Drops this many writes.
    Drop(u64),
    /// Answers the read after this many from the past.
    Stale(u64),
}

/// Runs the trial that `input` describes.
pub fn fuzz(input: &[u8]) {
    if let Ok(trial) = generate::trial(&mut Unstructured::new(input)) {
        trial.run();
    }
}
