//! Ids, calls between modules, and their authentication.

use std::collections::HashSet;

use memward::Key;
use memward_monitor::{
    Actor, Error, Format, Guest, GuestAddress, Image, ModuleId, Monitor, PublicKey, Rejection,
    Report,
};

use crate::rig::{Machine, RECURSE, REVERSE, SCRIPTED, corruptions, image, script};

#[test]
fn ids_are_never_reused_at_one_address_or_across_restarts() {
    let mut machine = Machine::new(1);
    let mut ids = HashSet::from([ModuleId::from_bytes([0; 16])]);
    let at = GuestAddress(0x1000);
    for _ in 0..3 {
        let mut rig = machine.boot();
        for _ in 0..5 {
            let id = rig.load_at(&image("same"), at).id;
            assert!(rig.monitor.test_id(ModuleId::from_bytes(id.to_bytes()), at));
            assert!(ids.iter().all(|&old| !rig.monitor.test_id(old, at)));
            assert!(ids.insert(id));
            rig.monitor.unregister(rig.app, id).unwrap();
            assert!(!rig.monitor.test_id(id, at));
        }
    }
}

#[test]
fn a_layout_is_found_from_any_of_its_bytes() {
    let mut machine = Machine::new(1);
    let mut rig = machine.boot();
    let (asker, target) = (rig.load(&image("asker")), rig.load(&image("target")));
    let (first, end) = (target.layout.public.start.0, target.layout.secret.end().0);
    assert_eq!(target.layout, image("target").layout(GuestAddress(first)));
    let found = rig.inside(&asker, move |module| {
        [first - 1, first, end - 1, end].map(|at| module.look_up(GuestAddress(at)).cloned())
    });
    assert_eq!(found, [None, Some(target.clone()), Some(target), None]);
}

#[test]
fn a_module_that_destroys_itself_replies_and_is_then_wiped() {
    let mut machine = Machine::new(1);
    let mut rig = machine.boot();
    let (caller, callee) = (rig.load(&image("caller")), rig.load(&image("callee")));
    let (entry, secret) = (callee.layout.entries[0], callee.layout.secret);
    rig.inside(&caller, move |module| {
        script(move |module| {
            module.self_destruct();
            module.write(secret.start, b"last words")?;
            Ok(b"goodbye".to_vec())
        });
        assert_eq!(&*module.call(entry, &[]).unwrap(), b"goodbye");
        assert!(!module.test_id(callee.id, entry));
        assert_fails!(module.call(entry, &[]), Error::Denied { .. });
    });
    assert_eq!(rig.peek(secret), [0; 256]);

    script(|module| {
        module.self_destruct();
        Err(Error::Refused("too many tries".into()))
    });
    assert_fails!(rig.invoke(caller.layout.entries[0], &[]), Error::Refused(_));
    assert_eq!(rig.monitor.look_up(caller.layout.entries[0]), None);
}

#[test]
fn a_reply_comes_back_through_the_return_entry_and_without_one_there_is_no_call() {
    let mut machine = Machine::new(1);
    let mut rig = machine.boot();
    let echo = rig.load(&image("echo")).layout.entries[0];
    let reversing = rig.load(&Image::new(0).entry(SCRIPTED).return_entry(REVERSE));
    assert_eq!(&*rig.inside(&reversing, move |it| it.call(echo, b"abc")).unwrap(), b"cba");
    let without = rig.load(&Image::new(0).entry(SCRIPTED));
    assert_fails!(rig.inside(&without, move |it| it.call(echo, b"abc")), Error::NoReturnEntry);
}

#[test]
fn a_callee_can_get_back_into_its_caller_only_by_returning() {
    let mut machine = Machine::new(1);
    let mut rig = machine.boot();
    let (caller, callee) = (rig.load(&image("caller")), rig.load(&image("callee")));
    let layout = caller.layout.clone();
    let reply = rig.inside(&caller, move |module| {
        script(move |module| {
            assert_fails!(module.call(layout.return_entry.unwrap(), &[]), Error::Denied { .. });
            assert_fails!(module.call(layout.entries[0], &[]), Error::Busy);
            assert_fails!(module.read(layout.secret.start, &mut [0]), Error::Denied { .. });
            Ok(b"tried".to_vec())
        });
        module.call(callee.layout.entries[0], &[])
    });
    assert_eq!(&*reply.unwrap(), b"tried");
}

#[test]
fn calls_nest_up_to_the_limit() {
    let mut machine = Machine::new(1);
    let mut rig = machine.boot();
    let entry = rig.load(&Image::new(0).entry(RECURSE)).layout.entries[0];
    let depth = Monitor::MAX_DEPTH as usize;
    assert_fails!(rig.invoke(entry, &vec![0; depth + 1]), Error::TooDeep);
    rig.invoke(entry, &vec![0; depth]).unwrap();
}

#[test]
fn both_parties_authenticate_by_measurement_and_then_by_id() {
    let mut machine = Machine::new(1);
    let mut rig = machine.boot();
    let (ping, pong) = (rig.load(&image("ping")), rig.load(&image("pong")));
    let (ping_is, pong_is, at) = (ping.measurement, pong.measurement, pong.layout.entries[0]);

    let id = rig.inside(&ping, move |module| {
        script(move |module| {
            assert_fails!(module.authenticate_caller(pong_is), Error::NotAuthentic);
            Ok(module.authenticate_caller(ping_is)?.to_bytes().to_vec())
        });
        assert_fails!(module.authenticate(at, ping_is), Error::NotAuthentic);
        let id = module.authenticate(at, pong_is).unwrap();
        assert_eq!(*module.call(at, &[]).unwrap(), module.module().id.to_bytes());
        id
    });
    let caller = rig.inside(&ping, move |module| {
        script(|module| Ok(module.caller().to_string().into_bytes()));
        assert!(module.test_id(id, at));
        module.call(at, &[]).unwrap()
    });
    assert_eq!(&*caller, Actor::Module(ping.id).to_string().as_bytes());

    // An application is no module, and a module in the place of another does not inherit its id.
    let direct = rig.inside(&pong, move |it| (it.caller(), it.authenticate_caller(ping_is)));
    assert_eq!(direct.0, Actor::Guest(Guest::App(rig.app)));
    assert_fails!(direct.1, Error::NotAuthentic);
    rig.monitor.unregister(rig.app, id).unwrap();
    rig.load_at(&image("evil"), pong.layout.public.start);
    assert!(!rig.inside(&ping, move |module| module.test_id(id, at)));
    assert_fails!(rig.inside(&ping, move |it| it.authenticate(at, pong_is)), Error::NotAuthentic);
}

#[test]
fn both_parties_authenticate_by_a_signed_report() {
    let mut machine = Machine::new(1);
    let mut rig = machine.boot();
    let (ping, pong) = (rig.load(&image("ping")), rig.load(&image("pong")));
    let issuer = Key::from_bytes(&[9; 32]);
    let key = PublicKey::of(&issuer);
    let of_ping = Report::new("ping", 1).sign(ping.measurement, &issuer);
    let of_pong = Report::new("pong", 2).sign(pong.measurement, &issuer);
    let reply = rig.inside(&ping, move |module| {
        script(move |module| {
            let ping = Report::new("ping", 1).verify(&of_ping, &key)?;
            Ok(module.authenticate_caller(ping)?.to_bytes().to_vec())
        });
        let at = pong.layout.entries[0];
        let expected = Report::new("pong", 1).verify(&of_pong, &key)?;
        assert_eq!(module.authenticate(at, expected)?, pong.id);
        module.call(at, &[])
    });
    assert_eq!(*reply.unwrap(), ping.id.to_bytes());
}

#[test]
fn a_report_of_another_issuer_name_or_release_is_refused() {
    let (issuer, other) = (Key::from_bytes(&[9; 32]), Key::from_bytes(&[8; 32]));
    let (key, module) = (PublicKey::of(&issuer), image("pong").measurement());
    let wanted = Report::new("pong", 2);
    let verify = |report: Report, issuer| wanted.verify(&report.sign(module, issuer), &key);
    assert_eq!(verify(wanted, &issuer), Ok(module));
    assert_eq!(verify(wanted, &other), Err(Rejection::Forged(Format::Report)));
    assert_eq!(verify(Report::new("pong", 1), &issuer), Err(Rejection::Subject));
    assert_eq!(verify(Report::new("ping", 2), &issuer), Err(Rejection::Subject));
    assert!(corruptions(&wanted.sign(module, &issuer)).all(|it| wanted.verify(&it, &key).is_err()));
}
