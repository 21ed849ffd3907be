//! How a store uses its anchor, and how a mirrored one behaves.

use std::cell::RefCell;
use std::convert::Infallible;

use memward::backend::{Adversary, Power, PowerCut, Trap};
use memward::store::{MirroredAnchor, StoreError};
use memward::{Error, Ram};

use super::*;

/// Keeps every value that it is given.
#[derive(Debug)]
struct Log<'a>(&'a RefCell<Vec<[u8; ANCHOR_LEN]>>);

impl Anchor for Log<'_> {
    type Error = Infallible;

    fn load(&mut self) -> Result<Variable, Infallible> {
        Ok(self.0.borrow().last().copied())
    }

    fn store(&mut self, bytes: &[u8; ANCHOR_LEN]) -> Result<(), Infallible> {
        self.0.borrow_mut().push(*bytes);
        Ok(())
    }
}

#[test]
fn a_creation_a_commit_and_an_open_write_the_anchor_once_each() {
    let (shape, log) = (Shape::new(1 << 20), RefCell::default());
    let mut store = over(SparseRam::new(shape.backend_len().unwrap()), Log(&log), &shape);
    assert_eq!(log.borrow().len(), 1);
    put(&mut store, 0, &[1; 1 << 20]);
    assert_eq!(log.borrow().len(), 2);
    store.commit().unwrap();
    assert_eq!(log.borrow().len(), 2);
    reopen(store);
    assert_eq!(log.borrow().len(), 3);
}

#[test]
fn the_anchor_can_be_chosen_at_run_time() {
    let (shape, anchor): (_, Box<dyn Anchor<Error = _>>) = (Shape::new(100), Box::new(None));
    let mut store = over(SparseRam::new(shape.backend_len().unwrap()), anchor, &shape);
    put(&mut store, 0, b"boxed");
    assert_eq!(read(&mut reopen(store), 0, 5), b"boxed");
}

#[test]
fn a_handle_cannot_commit_once_another_has_opened_a_copy() {
    let (shape, log) = (Shape::new(100), RefCell::default());
    let mut first = over(SparseRam::new(shape.backend_len().unwrap()), Log(&log), &shape);
    let mut second = Store::open(first.backend().clone(), Log(&log), &key()).unwrap();
    first.write(0, b"first").unwrap();
    assert_eq!(first.commit(), Err(StoreError::Superseded));
    assert_eq!(first.read(0, &mut [0]), Err(Error::Stopped));
    put(&mut second, 0, b"second");
    assert_eq!(read(&mut reopen(second), 0, 6), b"second");
}

#[test]
fn a_superseded_commit_leaves_the_other_handle_s_data_alone() {
    let (shape, log) = (Shape::new(100), RefCell::default());
    let disk = Adversary::new(Ram::new(shape.backend_len().unwrap()));
    let mut first = over(disk.clone(), Log(&log), &shape);
    first.write(0, b"first").unwrap();
    let mut second = Store::open(disk, Log(&log), &key()).unwrap();
    put(&mut second, 0, b"second");
    assert_eq!(first.commit(), Err(StoreError::Superseded));
    assert_eq!(read(&mut reopen(second), 0, 6), b"second");
}

#[test]
fn a_failed_anchor_write_stops_the_store_in_the_old_state_or_the_new() {
    let shape = Shape::new(100);
    // A read, then a write and a flush for each copy, follow the store's own two reads.
    for (call, expected) in [(3, b"old"), (5, b"new")] {
        let chip = Adversary::new(Ram::new(288));
        let disk = SparseRam::new(shape.backend_len().unwrap());
        let mut store = over(disk, MirroredAnchor::new(chip.clone()), &shape);
        put(&mut store, 0, b"old");
        store.write(0, b"new").unwrap();
        chip.set_trap(call, Trap::Fail { kept: 40 });
        assert!(matches!(store.commit(), Err(StoreError::Anchor(_))));
        assert_eq!(store.write(0, b"bad"), Err(Error::Stopped));
        assert_eq!(read(&mut reopen(store), 0, 3), expected);
    }
}

#[test]
fn damage_to_one_copy_does_not_bring_an_old_value_back() {
    for at in [0, 143, 144, 287] {
        let mut chip = Ram::new(288);
        let mut anchor = MirroredAnchor::new(&mut chip);
        assert_eq!(anchor.load(), Ok(None));
        anchor.store(&[1; ANCHOR_LEN]).unwrap();
        anchor.store(&[2; ANCHOR_LEN]).unwrap();
        flip(&mut chip, at);
        assert_eq!(MirroredAnchor::new(chip).load(), Ok(Some([2; ANCHOR_LEN])));
    }
    assert!(MirroredAnchor::new(Ram::new(287)).load().is_err());
}

#[test]
fn an_unreadable_copy_gives_way_to_a_good_one_and_never_passes_for_an_empty_anchor() {
    let chip = Adversary::new(Ram::new(288));
    let mut anchor = MirroredAnchor::new(chip.clone());
    anchor.store(&[1; ANCHOR_LEN]).unwrap();
    let fail_next_read = || chip.set_trap(0, Trap::Fail { kept: 0 });

    fail_next_read();
    assert_eq!(anchor.load().unwrap(), Some([1; ANCHOR_LEN]));
    fail_next_read();
    anchor.store(&[2; ANCHOR_LEN]).unwrap();
    assert_eq!(anchor.load().unwrap(), Some([2; ANCHOR_LEN]));

    chip.flip(Address(144), 1).unwrap();
    fail_next_read();
    assert!(anchor.load().is_err());
}

#[test]
fn a_write_that_was_never_flushed_and_then_a_power_cut_leave_a_good_copy() {
    let mut rng = Keys::new(key()).random("cuts");
    for round in 0..400 {
        let power = Power::new();
        let mut chip = PowerCut::new(Ram::new(288), &power);
        MirroredAnchor::new(&mut chip).store(&[1; ANCHOR_LEN]).unwrap();
        // The writer is killed before its last flush.
        power.cut_after(4);
        MirroredAnchor::new(&mut chip).store(&[2; ANCHOR_LEN]).unwrap_err();
        power.cut_after(round % 5);
        MirroredAnchor::new(&mut chip).store(&[3; ANCHOR_LEN]).unwrap_err();
        chip.restart(&mut rng).unwrap();
        assert!(MirroredAnchor::new(chip).load().unwrap().is_some());
    }
}
