//! Saved registers and signal handlers.

use super::support::*;
use crate::*;

fn restore(rig: &mut Rig, context: usize, register: usize) -> bool {
    match CONTEXTS[context].restore(&mut rig.cpu, R[register]) {
        Err(Error::ForgedRegister(_)) => false,
        result => result.map(|()| true).unwrap(),
    }
}

#[test]
fn a_context_restores_whole() {
    let (mut rig, tenant) = Rig::running(&config());
    rig.save(0);
    rig.cpu.set(R[0], 0).and(rig.cpu.set(R[1], 0)).unwrap();
    assert!(restore(&mut rig, 0, 0));
    assert_eq!(rig.cpu.resume(tenant.id), Err(Error::IncompleteContext));
    assert!(restore(&mut rig, 0, 1));
    let mut inside = rig.resume(&tenant);
    assert_eq!((inside.get(R[0]), inside.get(R[1])), (Ok(10), Ok(11)));
}

#[test]
fn a_context_restores_once_even_after_a_voluntary_exit() {
    let (mut rig, tenant) = Rig::running(&config());
    rig.save(0);
    rig.resume(&tenant).xexit().unwrap();
    rig.cpu.trap().unwrap();
    assert_eq!(CONTEXTS[0].restore(&mut rig.cpu, R[0]), Err(Error::NotInterrupted));
    assert_eq!(rig.cpu.resume(tenant.id), Err(Error::NotInterrupted));
}

#[test]
fn a_register_from_an_earlier_interrupt_ends_the_tenant() {
    let (mut rig, tenant) = Rig::running(&config());
    rig.save(0);
    rig.resume(&tenant).set(R[0], 12).unwrap();
    rig.save(1);
    assert!(!restore(&mut rig, 0, 0));
    assert_eq!(CONTEXTS[1].restore(&mut rig.cpu, R[0]), Err(Error::StaleId));
    assert_eq!(rig.cpu.get(R[1]), Ok(0));
    let again = rig.cpu.xalloc(KeySlot(0), &tenant.image, tenant.space);
    assert_eq!(again, Err(Error::SpaceUnavailable));
}

#[test]
fn a_saved_register_fits_no_other_register_and_no_other_tenant() {
    let (mut rig, _) = Rig::running(&config());
    rig.save(0);
    assert!(restore(&mut rig, 0, 0));
    assert_eq!(rig.cpu.xdec(R[1], Register::SCRATCH), Err(Error::ForgedRegister(R[1])));

    let (mut rig, _) = Rig::running(&config());
    rig.save(0);
    let twin = rig.load(0, 0);
    rig.enter(&twin).set(R[1], 0).unwrap();
    rig.cpu.trap().unwrap();
    assert!(restore(&mut rig, 0, 0));
    rig.cpu.xgetid(R[1], Register::SCRATCH).unwrap();
    assert_eq!(rig.cpu.xdec(R[0], Register::SCRATCH), Err(Error::ForgedRegister(R[0])));
}

#[test]
fn every_word_of_a_saved_register_is_checked_but_user_code_ends_nobody() {
    let (mut rig, tenant) = Rig::running(&config());
    rig.save(0);
    rig.cpu.return_to_user().unwrap();
    for word in Word::ALL {
        assert!(restore(&mut rig, 0, 0));
        rig.cpu.xrstr(word, CONTEXTS[1].0).unwrap();
        assert_eq!(rig.cpu.xdec(R[0], Register::SCRATCH), Err(Error::ForgedRegister(R[0])));
    }
    rig.cpu.trap().unwrap();
    assert_eq!(rig.resume(&tenant).get(R[0]), Ok(10));
}

/// Saves the context in both contexts, and has the handler change register 0 in the first.
fn amended() -> (Rig, Loaded) {
    let (mut rig, tenant) = Rig::running(&config());
    rig.save(0);
    rig.save(1);
    rig.xentr(&tenant);
    assert_eq!(rig.cpu.inside(&tenant.code).err(), Some(Error::WrongCode));
    let (mut handler, saved) = (rig.cpu.handler(&tenant.code).unwrap(), CONTEXTS[0].saved(R[0]));
    assert!(!handler.owns(R[0]));
    assert_eq!(handler.interrupted(R[0], saved), Ok(10));
    assert_eq!(handler.interrupted(R[2], saved), Err(Error::ForeignRegister(R[2])));
    handler.set_interrupted(R[0], saved, 99).and(handler.xexit()).unwrap();
    rig.cpu.trap().unwrap();
    (rig, tenant)
}

#[test]
fn a_handler_changes_the_interrupted_state() {
    let (mut rig, tenant) = amended();
    assert_eq!(rig.cpu.resume(tenant.id), Err(Error::IncompleteContext));
    assert!(restore(&mut rig, 0, 0) && restore(&mut rig, 0, 1));
    let mut inside = rig.resume(&tenant);
    assert_eq!((inside.get(R[0]), inside.get(R[1])), (Ok(99), Ok(11)));
}

#[test]
fn the_os_cannot_undo_a_handler_s_change() {
    assert!(!restore(&mut amended().0, 1, 0));
}

#[test]
fn a_handler_revives_no_revoked_context() {
    let (mut rig, tenant) = Rig::running(&config());
    rig.save(0);
    rig.resume(&tenant);
    rig.xentr(&tenant);
    let mut handler = rig.cpu.handler(&tenant.code).unwrap();
    assert_eq!(handler.interrupted(R[0], CONTEXTS[0].0), Err(Error::ForgedRegister(R[0])));
    assert_eq!(handler.write(START, b"late").err(), Some(Error::WrongMode(Mode::User)));
}

#[test]
fn an_interrupted_handler_keeps_its_own_context_and_must_end_first() {
    let (mut rig, tenant) = Rig::running(&config());
    rig.save(0);
    rig.xentr(&tenant);
    rig.cpu.handler(&tenant.code).unwrap().set(R[0], 7).unwrap();
    rig.save(1);
    rig.cpu.return_to_user().unwrap();
    assert_eq!(rig.cpu.xentr(tenant.id), Err(Error::HandlerRunning));
    assert!(!restore(&mut rig, 0, 0) && restore(&mut rig, 1, 0));

    rig.cpu.trap().and(rig.cpu.resume(tenant.id)).unwrap();
    let mut handler = rig.cpu.handler(&tenant.code).unwrap();
    assert_eq!((handler.get(R[0]), handler.interrupted(R[0], CONTEXTS[0].0)), (Ok(7), Ok(10)));
}
