//! Privilege, modes and register tags (Table 1).

use super::support::*;
use crate::*;

#[test]
fn only_the_kernel_manages_keys_and_spaces() {
    let (mut rig, tenant) = Rig::running(&config());
    for mode in [Mode::Xom(tenant.id), Mode::User] {
        let cpu = &mut rig.cpu;
        let results = [
            cpu.xalloc(KeySlot(1), &tenant.image, tenant.space).map(drop),
            cpu.xinval(tenant.id),
            cpu.xrclm(KeySlot(1)),
            cpu.create_space().map(drop),
            cpu.destroy_space(rig.public),
            cpu.select_space(rig.public),
            cpu.clear_caches(),
            cpu.resume(tenant.id),
            cpu.return_to_user(),
        ];
        assert!(results.iter().all(|result| *result == Err(Error::WrongMode(mode))), "{results:?}");
        let _ = cpu.inside(&tenant.code).map(Inside::xexit);
    }
}

#[test]
fn nothing_from_outside_runs_in_xom_mode() {
    let (Rig { mut cpu, .. }, tenant) = Rig::running(&config());
    let results = [
        cpu.xentr(tenant.id),
        cpu.get(R[5]).map(drop),
        cpu.set(R[5], 0),
        cpu.ld(R[5], START),
        cpu.sd(R[5], START),
        cpu.xgetid(R[0], R[5]),
        cpu.xenc(R[6], R[5]),
        cpu.xsave(Word::ALL[0], START),
        cpu.xrstr(Word::ALL[0], START),
        cpu.xdec(R[6], R[5]),
    ];
    let refusal = Err(Error::WrongMode(Mode::Xom(tenant.id)));
    assert!(results.iter().all(|result| *result == refusal), "{results:?}");
}

#[test]
fn only_the_running_instance_s_own_code_gets_inside() {
    let (mut rig, tenant) = Rig::running(&config());
    assert_eq!(rig.cpu.inside(&program(1).0.tenant(tenant.space)).err(), Some(Error::WrongCode));
    assert_eq!(rig.cpu.inside(&program(0).0.tenant(rig.public)).err(), Some(Error::WrongCode));
    assert_eq!(rig.cpu.handler(&tenant.code).err(), Some(Error::WrongCode));
    rig.cpu.trap().unwrap();
    assert_eq!(rig.cpu.inside(&tenant.code).err(), Some(Error::WrongMode(Mode::Kernel)));
    assert_eq!(rig.cpu.xentr(tenant.id), Err(Error::WrongMode(Mode::Kernel)));
}

#[test]
fn a_private_register_is_closed_to_the_os_and_to_other_tenants() {
    let (mut rig, _) = Rig::running(&config());
    let (other, foreign) = (rig.load(1, 1), Err(Error::ForeignRegister(R[0])));
    assert_eq!(rig.cpu.get(R[0]).map(drop), foreign);
    assert_eq!(rig.cpu.sd(R[0], START), foreign);
    assert_eq!(rig.cpu.xenc(R[0], R[5]), foreign, "with a NULL tag it would go out in the clear");

    let mut inside = rig.enter(&other);
    let results = [inside.xmvfn(R[0]), inside.xmvtn(R[0]), inside.xsd(R[0], START)];
    assert!(results.iter().all(|result| *result == foreign), "{results:?}");
}

#[test]
fn values_cross_the_boundary_only_by_a_move() {
    let (mut rig, tenant) = Rig::running(&config());
    let mut inside = rig.inside(&tenant);
    assert_eq!(inside.sd(R[0], START), Err(Error::ForeignRegister(R[0])));
    inside.xmvtn(R[0]).and(inside.sd(R[0], START)).and(inside.ld(R[2], START)).unwrap();
    assert_eq!(inside.get(R[2]), Err(Error::ForeignRegister(R[2])));
    assert_eq!(inside.xmvfn(R[2]).and(inside.get(R[2])), Ok(10));

    inside.xexit().unwrap();
    assert_eq!([R[0], R[1], R[2]].map(|register| rig.cpu.get(register)), [Ok(10), Ok(0), Ok(0)]);
}

#[test]
fn a_call_takes_no_stack_pointer_back_from_outside() {
    let ((mut rig, tenant), area) = (Rig::running(&config()), VirtualAddress(0x2000));
    let [argument, stack, ..] = R;
    rig.inside(&tenant).call_out(area, &[argument]).unwrap();
    assert_eq!([argument, stack].map(|register| rig.cpu.get(register)), [Ok(10), Ok(0)]);
    rig.cpu.set(argument, 20).and(rig.cpu.set(stack, 0xbad)).unwrap();

    let mut inside = rig.enter(&tenant);
    inside.come_back(area, &[argument]).unwrap();
    assert_eq!([argument, stack].map(|register| inside.get(register)), [Ok(20), Ok(11)]);
    assert_eq!(inside.come_back(area, &[]), Err(Error::NoCall));
}

#[test]
fn a_call_that_failed_or_was_abandoned_leaves_nothing_to_come_back_to() {
    let ((mut rig, tenant), area) = (Rig::running(&config()), VirtualAddress(0x2000));
    let not_blank = rig.public;
    assert_eq!(rig.inside(&tenant).fork(area, not_blank), Err(Error::SpaceUnavailable));
    assert_eq!(rig.inside(&tenant).come_back(area, &[]), Err(Error::NoCall));
    let refusal = Err(Error::ForeignRegister(R[9]));
    assert_eq!(rig.inside(&tenant).call_out(area, &[R[0], R[9]]), refusal);
    assert_eq!(rig.inside(&tenant).get(R[0]), Ok(10));

    rig.inside(&tenant).call_out(area, &[R[0], R[0]]).unwrap();
    rig.enter(&tenant).xexit().unwrap();
    assert_eq!(rig.enter(&tenant).come_back(area, &[]), Err(Error::NoCall));
}

#[test]
fn a_configuration_is_refused_by_name() {
    for (config, key) in [
        (Config::new(100, 1), "space_size"),
        (Config::new(1 << 40, 1 << 40), "spaces"),
        (Config::new(4096, 0), "spaces"),
        (config().compartment_keys(0), "compartment_keys"),
        (config().register_keys(usize::MAX), "register_keys"),
        (config().line(48), "line"),
    ] {
        assert_eq!(config.layout().unwrap_err().key, key);
    }
}
