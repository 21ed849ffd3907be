//! Each mechanism alone, beside a peer where there is one.

mod checkers;
mod lines;
mod trees;

use memward_core::{Key, Keys};

fn main() {
    let mut criterion = memward_benches::criterion();
    lines::bench(&mut criterion);
    trees::bench(&mut criterion);
    checkers::bench(&mut criterion);
    criterion.final_summary();
}

fn keys() -> Keys {
    Keys::new(Key::from_bytes(&[7; 32]))
}
