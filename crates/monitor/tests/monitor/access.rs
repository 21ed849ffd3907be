//! The access rules, for every actor, access and place.

use memward_monitor::{Access, Actor, Error, Guest, GuestAddress, Module, Span};

use crate::rig::{Machine, REVERSE, Rig, SIZE, image};

/// What each actor may do at each place. The columns are: the module itself, another module, the
/// application that registered it, another application, the operating system, a device.
const OPEN: [(&str, &str); 7] = [
    ("entry point", "r-x r-x r-x r-x r-x ---"),
    ("internal code", "r-x r-- r-- r-- r-- ---"),
    ("return entry", "r-x r-- r-- r-- r-- ---"),
    ("secret section", "rw- --- --- --- --- ---"),
    ("registrant's memory", "--- --- rw- --- rw- rw-"),
    ("other application's memory", "--- --- --- rw- rw- rw-"),
    ("nobody's memory", "--- --- --- --- rw- rw-"),
];

const CLOSED: [(&str, &str); 7] = [
    ("entry point", "r-x --- --x --- --- ---"),
    ("internal code", "r-x --- --- --- --- ---"),
    ("return entry", "r-x --- --- --- --- ---"),
    OPEN[3],
    OPEN[4],
    OPEN[5],
    OPEN[6],
];

#[test]
fn every_actor_access_and_place_follows_the_table() {
    for (target, table) in [(image("open"), OPEN), (image("closed").closed(), CLOSED)] {
        let mut machine = Machine::new(1);
        let mut rig = machine.boot();
        let (own, other) = (rig.load(&target), rig.load(&image("other")));
        let places = [
            own.layout.entries[0],
            target.address_of(REVERSE, own.layout.public.start).unwrap(),
            own.layout.return_entry.unwrap(),
            own.layout.secret.start,
            GuestAddress(0x100),
            GuestAddress(SIZE / 4),
            GuestAddress(SIZE / 2),
        ];
        let guests = [Guest::App(rig.app), Guest::App(rig.other_app), Guest::Os, Guest::Dma];
        for (at, (place, expected)) in places.into_iter().zip(table) {
            let mut row = Vec::from([&own, &other].map(|module| as_module(&mut rig, module, at)));
            row.extend(guests.map(|guest| as_guest(&mut rig, guest, at)));
            assert_eq!(row.join(" "), expected, "{place}, closed: {}", own.layout.closed);
        }
    }
}

#[test]
fn only_the_very_address_of_an_entry_point_may_be_jumped_to() {
    let mut machine = Machine::new(1);
    let mut rig = machine.boot();
    let layout = rig.load(&image("target")).layout;
    let all = (layout.public.start.0 - 1..=layout.secret.end().0).map(GuestAddress);
    let open: Vec<_> = all.filter(|&at| as_guest(&mut rig, Guest::Os, at).ends_with('x')).collect();
    assert_eq!(open, layout.entries);
}

#[test]
fn an_access_is_checked_at_every_byte_and_a_denied_one_does_nothing() {
    let mut machine = Machine::new(1);
    let mut rig = machine.boot();
    let module = rig.load(&image("target"));
    let (public, secret) = (module.layout.public, module.layout.secret);
    let before = GuestAddress(public.start.0 - 1);
    let denied_at = |result| match result {
        Err(Error::Denied { at, .. }) => at,
        other => panic!("not denied: {other:?}"),
    };

    let mut bytes = vec![0xee; public.len as usize + 2];
    assert_eq!(denied_at(rig.monitor.read(Guest::Os, before, &mut bytes)), secret.start);
    assert!(bytes.iter().all(|&byte| byte == 0xee));
    rig.monitor.read(Guest::App(rig.app), before, &mut bytes[1..]).unwrap();
    assert_eq!(denied_at(rig.monitor.read(Guest::App(rig.other_app), before, &mut [0; 2])), before);

    assert_eq!(denied_at(rig.monitor.write(Guest::Dma, before, &[1; 0x800])), public.start);
    assert_eq!(rig.peek(Span::new(before, 1)), [0]);
    let edge = GuestAddress(SIZE / 4 - 1);
    assert_eq!(denied_at(rig.monitor.write(Guest::App(rig.app), edge, &[1; 2])), edge + 1);
    let spill = rig.inside(&module, move |module| module.write(secret.start, &[1; 257]));
    assert_eq!(denied_at(spill), secret.end());
}

#[test]
fn an_instruction_cannot_spill_into_the_secret_section_or_be_made_of_constants() {
    let mut machine = Machine::new(1);
    let mut rig = machine.boot();
    let module = rig.load(&image("target"));
    let public = module.layout.public;
    let last = GuestAddress(public.end().0 - 31);
    assert_fails!(rig.inside(&module, move |module| module.call(last, &[])), Error::Denied { .. });
    let constants = rig.inside(&module, move |module| module.call(public.start, &[]));
    assert_fails!(constants, Error::NoRoutine(_));
}

#[test]
fn addresses_past_the_end_are_errors() {
    let mut machine = Machine::new(1);
    let mut rig = machine.boot();
    for at in [SIZE - 1, u64::MAX - 1, u64::MAX].map(GuestAddress) {
        assert_fails!(rig.monitor.read(Guest::Os, at, &mut [0; 2]), Error::OutOfRange(_));
        assert_fails!(rig.monitor.add_app(Span::new(at, u64::MAX)), Error::OutOfRange(_));
        assert_fails!(rig.monitor.register(rig.app, &image("").layout(at)), Error::OutOfRange(_));
        assert_fails!(rig.invoke(at, &[]), Error::Denied { .. });
    }
}

fn as_guest(rig: &mut Rig, guest: Guest, at: GuestAddress) -> String {
    let results = [
        rig.monitor.read(guest, at, &mut [0]),
        rig.monitor.write(guest, at, &[0]),
        rig.monitor.invoke(guest, at, Span::EMPTY, Span::EMPTY).map(drop),
    ];
    permissions(Actor::Guest(guest), results)
}

fn as_module(rig: &mut Rig, module: &Module, at: GuestAddress) -> String {
    let results = rig.inside(module, move |module| {
        [module.read(at, &mut [0]), module.write(at, &[0]), module.call(at, &[]).map(drop)]
    });
    permissions(Actor::Module(module.id), results)
}

fn permissions(who: Actor, results: [Result<(), Error>; 3]) -> String {
    let accesses = [(Access::Read, 'r'), (Access::Write, 'w'), (Access::Execute, 'x')];
    let letter = |(result, (tried, letter))| match result {
        Ok(()) => letter,
        Err(Error::Denied { actor, access, .. }) if (actor, access) == (who, tried) => '-',
        Err(error) => panic!("{who} tried to {tried}: {error}"),
    };
    results.into_iter().zip(accesses).map(letter).collect()
}
