//! Tagged lines, their stored form, and fork.

use alloc::vec::Vec;

use memward::backend::Trap;

use super::support::*;
use crate::*;

const SCHEMES: [Scheme; 2] = [Scheme::CounterTree, Scheme::Xom];

#[test]
fn any_offset_and_length_works_at_any_line_size() {
    let bytes: Vec<_> = (0..9000).map(|i| (i % 251) as u8).collect();
    for (scheme, line) in SCHEMES.into_iter().flat_map(|scheme| [(scheme, 16), (scheme, 4096)]) {
        let (mut rig, tenant) = Rig::running(&config().scheme(scheme).line(line).cache(0));
        let (mut inside, mut read) = (rig.inside(&tenant), [1; 9002]);
        inside.write(START + 13, &bytes).and(inside.read(START + 12, &mut read)).unwrap();
        assert_eq!((read[0], &read[1..9001], read[9001]), (0, &bytes[..], 0));
        for address in [(1 << 20) - 7, u64::MAX] {
            let result = inside.xsd(R[0], VirtualAddress(address));
            assert!(matches!(result, Err(Error::OutOfRange { .. })));
        }
    }
}

#[test]
fn a_tenant_s_line_is_closed_to_others_on_a_hit_and_on_a_miss() {
    let (mut rig, tenant) = Rig::running(&config());
    rig.inside(&tenant).xsd(R[0], START).unwrap();
    rig.cpu.trap().and(rig.cpu.select_space(tenant.space)).unwrap();
    for _ in ["cached", "flushed"] {
        assert_eq!(rig.cpu.ld(R[5], START), Err(Error::ForeignLine(START)));
        assert_eq!(rig.cpu.sd(R[5], START), Err(Error::ForeignLine(START)));
        rig.clear_caches();
    }
    assert_eq!(word(&mut rig.resume(&tenant), START), Ok(10));
}

#[test]
fn a_line_is_bound_to_its_address_and_its_space() {
    for (scheme, to_twin) in SCHEMES.into_iter().flat_map(|s| [(s, false), (s, true)]) {
        let mut rig = Rig::new(&config().scheme(scheme));
        let (tenant, twin) = (rig.load(0, 0), rig.load(0, 0));
        rig.enter(&tenant).write(START + 64, b"another line").unwrap();
        rig.clear_caches();
        let (space, from) = if to_twin { (twin.space, START) } else { (tenant.space, START + 64) };
        rig.plant(tenant.space, START, &rig.stored(space, from));
        assert!(is_tampering(word(&mut rig.resume(&tenant), START)));
    }
}

#[test]
fn a_remapping_does_not_reach_lines_that_are_cached() {
    let (mut rig, tenant) = Rig::running(&config());
    rig.inside(&tenant).xsd(R[0], START + 64).unwrap();
    rig.clear_caches();
    assert_eq!(word(&mut rig.resume(&tenant), START + 64), Ok(10));
    rig.plant(tenant.space, START, &rig.stored(tenant.space, START + 64));
    assert!(is_tampering(word(&mut rig.inside(&tenant), START)));
}

#[test]
fn only_the_default_scheme_catches_a_replay_and_hides_a_repeat() {
    for scheme in SCHEMES {
        let (mut rig, tenant) = Rig::running(&config().scheme(scheme));
        let stored = [R[0], R[1], R[0]].map(|register| {
            rig.inside(&tenant).xsd(register, START).unwrap();
            rig.clear_caches();
            rig.resume(&tenant);
            rig.stored(tenant.space, START)
        });
        assert_eq!(stored[0] == stored[2], scheme == Scheme::Xom);
        rig.plant(tenant.space, START, &stored[1]);
        let result = word(&mut rig.inside(&tenant), START);
        assert!(if scheme == Scheme::Xom { result == Ok(11) } else { is_tampering(result) });
    }
}

#[test]
fn tampering_stops_the_whole_processor() {
    let (mut rig, tenant) = Rig::running(&config());
    rig.clear_caches();
    rig.adversary.flip(rig.cpu.locate(tenant.space, START).unwrap()[1].at, 1).unwrap();
    let mut inside = rig.resume(&tenant);
    assert!(is_tampering(inside.xld(R[2], START)));
    assert!(!inside.owns(R[0]) && is_tampering(inside.get(R[0])));
    assert!(is_tampering(rig.cpu.trap()));
}

#[test]
fn two_boots_of_one_image_share_no_pad() {
    let [first, second] = [1, 2].map(|seed| {
        let mut rig = Rig::booted(&config(), seed);
        let tenant = rig.load(0, 0);
        rig.clear_caches();
        rig.stored(tenant.space, START)
    });
    assert_ne!(first[0], second[0]);
}

#[test]
fn a_child_has_its_parent_s_memory_under_pads_of_its_own() {
    for scheme in SCHEMES {
        let ((mut rig, parent), far) = (Rig::running(&config().scheme(scheme)), START + 0x8_0ffc);
        let space = rig.cpu.trap().and(rig.cpu.create_space()).unwrap();
        let mut inside = rig.resume(&parent);
        inside.xsd(R[0], far).and(inside.copy_space(space)).and(inside.xsd(R[1], far)).unwrap();
        assert_eq!(inside.copy_space(space), Err(Error::SpaceUnavailable));
        rig.clear_caches();
        // Both lines hold the same bytes, and have been written once.
        assert_ne!(rig.stored(parent.space, START)[0], rig.stored(space, START)[0]);

        let id = rig.cpu.xalloc(KeySlot(0), &parent.image, space).unwrap();
        let child = Loaded { code: program(0).0.tenant(space), space, id, ..parent };
        let mut inside = rig.enter(&child);
        assert_eq!((word(&mut inside, START), word(&mut inside, far)), (Ok(100), Ok(10)));
    }
}

#[test]
fn a_half_copied_child_never_runs() {
    let (mut rig, parent) = Rig::running(&config());
    let space = rig.cpu.trap().and(rig.cpu.create_space()).unwrap();
    rig.adversary.set_trap(20, Trap::Fail { kept: 3 });
    assert!(matches!(rig.resume(&parent).copy_space(space), Err(Error::Memory(_))));
    rig.cpu.trap().unwrap();
    assert_eq!(rig.cpu.xalloc(KeySlot(0), &parent.image, space), Err(Error::SpaceUnavailable));
}
