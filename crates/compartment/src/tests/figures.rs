//! The paper's figures, on its machine's meter.

use memward::SparseRam;
use memward::scheme::{Cycle, Cycles};
use memward_cost::{BusTiming, CycleModel, Pipeline, Timing};

use super::support::*;
use crate::*;

type Metered = Processor<SparseRam, CycleModel>;

/// Lines of 128 bytes that take 150 cycles, and 15 cycles of AES.
fn machine() -> (Metered, Tenant, XomId) {
    let bus = BusTiming::new(16, Cycles(122), Cycles(4));
    let aes = Pipeline::new(Cycles(15), Cycles(1));
    let meter = CycleModel::new(Timing::new(bus, aes, aes)).unwrap();
    let (backend, config) = (SparseRam::new(u64::MAX), config().scheme(Scheme::Xom).line(128));
    let cpu = Processor::with_meter(backend, &config, &processor_key(), &mut rng(0), meter);
    let (mut cpu, (program, image)) = (cpu.unwrap(), program(0));
    let [public, space] = [(); 2].map(|()| cpu.create_space().unwrap());
    cpu.select_space(public).unwrap();
    let id = cpu.xalloc(KeySlot(0), &image, space).unwrap();
    (cpu, program.tenant(space), id)
}

/// The instructions and the cycles of `work`.
fn measure<R>(cpu: &mut Metered, work: impl FnOnce(&mut Metered) -> R) -> (u64, Cycles) {
    let (instructions, start) = (cpu.instructions(), cpu.now());
    work(cpu);
    (cpu.instructions() - instructions, cpu.now() - start)
}

#[test]
fn a_protected_register_takes_13_instructions_against_2() {
    let (mut cpu, tenant, id) = machine();
    let context = CONTEXTS[0];
    cpu.ld(R[1], context.0).and(cpu.return_to_user()).and(cpu.xentr(id)).unwrap();
    cpu.inside(&tenant).unwrap().set(R[0], 1).and(cpu.trap()).unwrap();

    assert_eq!(measure(&mut cpu, |cpu| context.save(cpu, R[0]).unwrap()), (7, Cycles(7)));
    assert_eq!(measure(&mut cpu, |cpu| context.restore(cpu, R[0]).unwrap()), (6, Cycles(6)));
    let plain = |cpu: &mut Metered| cpu.sd(R[1], context.0).and(cpu.ld(R[1], context.0)).unwrap();
    assert_eq!(measure(&mut cpu, plain), (2, Cycles(2)));
}

#[test]
fn xalloc_takes_400_000_cycles_and_xinval_one() {
    let (mut cpu, tenant, id) = machine();
    assert_eq!(measure(&mut cpu, |cpu| cpu.xinval(id).unwrap()), (1, Cycles(1)));
    let xalloc = |cpu: &mut Metered| cpu.xalloc(KeySlot(0), &program(0).1, tenant.space()).unwrap();
    assert_eq!(measure(&mut cpu, xalloc), (1, Cycles(400_000)));
}

#[test]
fn a_private_miss_is_usable_at_165_cycles_against_150() {
    let (mut cpu, tenant, id) = machine();
    cpu.clear_caches().and(cpu.return_to_user()).unwrap();
    cpu.set_now(Cycle(1_000_000));
    assert_eq!(measure(&mut cpu, |cpu| cpu.ld(R[0], START).unwrap()).1, Cycles(1 + 150));

    cpu.xentr(id).unwrap();
    cpu.set_now(Cycle(2_000_000));
    let ready = cpu.inside(&tenant).unwrap().read(START, &mut [0; 8]).unwrap();
    assert_eq!(ready.usable, Cycle(2_000_165));
}

#[test]
fn tags_take_an_eighth_of_memory() {
    let layout = Config::new(1 << 20, 8).scheme(Scheme::Xom).line(128).layout().unwrap();
    assert_eq!(layout.size(), (8 << 20) + (1 << 20));
}
