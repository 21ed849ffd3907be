//! A store whose power is cut at every write and flush of its life.

use memward::Key;
use memward::rand_core::Rng;
use memward::store::Options;
use memward_core::Keys;
use memward_tests::store::Step::{ChangeKey, Commit, Grow, Reopen, Write};
use memward_tests::store::{Trial, UNIT, fuzz};

/// Cuts a life at each of its writes and flushes in turn, and again soon after the restart.
fn cut_everywhere(max_size: u64, line: usize, options: Options) {
    let (far, end) = (max_size / UNIT / 4, max_size / UNIT);
    let steps = [
        &[Write(0, 70), Write(far, 2), Commit][..],
        &[Write(3, 1), Write(far + 1, 1), Commit, Write(3, 2), Write(64, 3), Commit],
        &[Write(5, 1), ChangeKey, Grow(end), Write(end - 1, 1), Commit],
        &[Write(3, 1), Reopen, Write(3, 1), Write(far, 1), Commit],
    ];
    let mut trial = Trial { max_size, line, options, steps: steps.concat(), cuts: vec![], seed: 0 };
    for cut in 0.. {
        (trial.cuts, trial.seed) = (vec![cut, cut % 7], cut);
        if trial.run() == 0 {
            return assert!(cut > 80, "a life of only {cut} writes and flushes");
        }
    }
}

#[test]
fn with_everything_cached_until_the_commit() {
    cut_everywhere(1 << 20, 256, Options::new().cache(16 << 10).counter_cache(4096));
}

#[test]
fn with_lines_nodes_and_map_pages_evicted_all_the_time() {
    cut_everywhere(1 << 27, 64, Options::new().cache(0).counter_cache(256).map_cache(0));
}

#[test]
fn with_failures_and_attacks_at_random() {
    let mut rng = Keys::new(Key::from_bytes(&[0; 32])).random("trials");
    for _ in 0..60 {
        let mut input = [0; 160];
        rng.fill_bytes(&mut input);
        fuzz(&input);
    }
}
