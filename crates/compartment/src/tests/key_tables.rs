//! The rules for reusing entries of the key tables.

use memward::backend::Trap;

use super::support::*;
use crate::*;

/// Program 0 has written a word that is still only in the cache, and has left its compartment.
fn with_dirty_line() -> (Rig, Loaded) {
    let (mut rig, tenant) = Rig::running(&config().register_keys(2));
    let mut inside = rig.inside(&tenant);
    inside.xsd(R[0], START).and(inside.xexit()).and(rig.cpu.trap()).unwrap();
    (rig, tenant)
}

#[test]
fn a_slot_is_neither_reclaimed_nor_overwritten_while_in_use() {
    let (mut rig, tenant) = with_dirty_line();
    let (blank, slot) = (rig.cpu.create_space().unwrap(), KeySlot(0));
    assert_eq!(rig.cpu.xrclm(slot), Err(Error::SlotInUse(slot)));
    rig.cpu.xinval(tenant.id).unwrap();
    assert_eq!(rig.cpu.xalloc(slot, &program(1).1, blank), Err(Error::SlotInUse(slot)));
    assert_eq!(rig.cpu.xalloc(KeySlot(1), &tenant.image, blank), Err(Error::KeyElsewhere(slot)));
    assert_eq!(rig.cpu.xrclm(KeySlot(8)), Err(Error::NoSuchSlot(KeySlot(8))));
}

#[test]
fn many_register_keys_share_a_slot_until_their_table_is_full() {
    let (mut rig, tenant) = with_dirty_line();
    assert_ne!(rig.load(0, 0).id, tenant.id);
    let blank = rig.cpu.create_space().unwrap();
    assert_eq!(rig.cpu.xalloc(KeySlot(0), &tenant.image, blank), Err(Error::TableFull));
}

#[test]
fn an_old_id_does_not_name_the_next_holder_of_its_entry() {
    let (mut rig, tenant) = with_dirty_line();
    rig.cpu.xinval(tenant.id).unwrap();
    rig.load(1, 1);
    assert_eq!(rig.cpu.xinval(tenant.id), Err(Error::StaleId));
    assert_eq!(rig.cpu.return_to_user().and(rig.cpu.xentr(tenant.id)), Err(Error::StaleId));
}

#[test]
fn a_reclaim_loses_no_dirty_line_even_if_the_backend_fails() {
    // The write of the line fails, or that of its tag.
    for skip in 0..2 {
        let (mut rig, mut tenant) = with_dirty_line();
        rig.cpu.xinval(tenant.id).unwrap();
        rig.adversary.set_trap(skip, Trap::Fail { kept: 3 });
        assert!(matches!(rig.cpu.xrclm(KeySlot(0)), Err(Error::Memory(_))), "{skip}");
        rig.cpu.xrclm(KeySlot(0)).unwrap();
        rig.load(1, 0);
        tenant.id = rig.cpu.xalloc(KeySlot(1), &tenant.image, tenant.space).unwrap();
        assert_eq!(word(&mut rig.enter(&tenant), START), Ok(10));
    }
}

#[test]
fn a_space_has_one_owner_and_one_register_key() {
    let (mut rig, tenant) = with_dirty_line();
    let unavailable = Err(Error::SpaceUnavailable);
    assert_eq!(rig.cpu.xalloc(KeySlot(0), &tenant.image, tenant.space), unavailable);
    assert_eq!(rig.cpu.xalloc(KeySlot(0), &tenant.image, rig.public), unavailable);
    assert_eq!(rig.cpu.destroy_space(tenant.space), Err(Error::SpaceUnavailable));
    rig.cpu.xinval(tenant.id).unwrap();
    assert_eq!(rig.cpu.xalloc(KeySlot(1), &program(1).1, tenant.space), unavailable);
}

#[test]
fn a_tenant_that_loses_its_entry_while_interrupted_never_runs_again() {
    let (mut rig, tenant) = Rig::running(&config());
    rig.cpu.trap().and(rig.cpu.xinval(tenant.id)).unwrap();
    assert_eq!(rig.cpu.get(R[0]), Ok(0));
    let again = rig.cpu.xalloc(KeySlot(0), &tenant.image, tenant.space);
    assert_eq!(again, Err(Error::SpaceUnavailable));
}

#[test]
fn a_space_id_is_never_reused() {
    let mut rig = Rig::new(&Config::new(4096, 2));
    let space = rig.cpu.create_space().unwrap();
    rig.cpu.destroy_space(space).unwrap();
    assert_eq!(rig.cpu.select_space(space), Err(Error::SpaceUnavailable));
    assert_eq!(rig.cpu.create_space(), Err(Error::OutOfSpaces));
}
