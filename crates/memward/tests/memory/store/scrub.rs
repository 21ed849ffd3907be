//! What is left of a damaged store.

use std::ops::Range;

use memward::backend::{Direction, Recorder};
use memward::store::Scrub;

use super::*;

const SIZE: u64 = 1 << 30;
const FAR: u64 = SIZE / 2;

/// Damages the bytes at `places` of the second side, and checks that all but `lost` is saved.
fn check(places: &[u64], lost: &[Range<u64>]) {
    let (shape, bytes) = (Shape::new(SIZE - 5).max_size(SIZE), [0xab; 5 * 4096]);
    let mut store = sparse(&shape);
    let written = [0, FAR, SIZE - 5 - bytes.len() as u64];
    written.iter().for_each(|&offset| store.write(offset, &bytes).unwrap());
    store.commit().unwrap();
    let (mut disk, anchor) = store.into_parts();
    let side = second_side(&disk);
    places.iter().for_each(|place| flip(&mut disk, side + place));

    let (mut disk, mut copy) = (Recorder::new(disk), anchor);
    let mut scrub = Scrub::open(&mut disk, &mut copy, &key()).unwrap();
    let mut fresh = sparse(&shape);
    assert_eq!(scrub.damaged().unwrap(), lost);
    assert_eq!(scrub.salvage(|offset, bytes| fresh.write(offset, bytes)).unwrap(), lost);
    for offset in written.iter().flat_map(|&start| (start..).step_by(2048).take(10)) {
        let is_lost = lost.iter().any(|range| range.contains(&offset));
        assert_eq!(read(&mut fresh, offset, 1), [if is_lost { 0 } else { 0xab }], "{offset}");
    }
    assert!(disk.records().iter().all(|record| record.direction == Direction::Read));
    assert_eq!(copy, anchor);
}

#[test]
fn an_intact_store_is_saved_whole() {
    check(&[], &[]);
}

#[test]
fn a_damaged_line_or_tag_loses_that_line_alone() {
    let third_tag = SIZE + 2 * 16;
    let lost = [4096..3 * 4096, FAR..FAR + 4096, SIZE - 4096..SIZE - 5];
    check(&[4096, third_tag, FAR + 9, SIZE - 1], &lost);
}

#[test]
fn a_damaged_node_loses_the_lines_under_it() {
    let leaves = SIZE + (4 << 20);
    let above_far = leaves + 4096 * 80 + 32 * 80;
    check(&[leaves, above_far], &[0..64 * 4096, FAR..FAR + (16 << 20)]);
}

#[test]
fn a_damaged_page_of_the_map_loses_what_was_written_under_it() {
    let first_page = (SIZE + (4 << 20) + 4161 * 80).next_multiple_of(4096);
    check(&[first_page + 200, FAR], &[0..5 * 4096, FAR..FAR + 4096]);
}
