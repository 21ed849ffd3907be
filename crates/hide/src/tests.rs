use alloc::vec;

use memward_backend::Ram;
use memward_core::{
    Cache, Cycle, Cycles, Geometry, Key, Keys, Layout, Line, LineSize, Link, Random, Ready,
};
use memward_cost::{BusTiming, CycleModel, Pipeline, Timing};
use memward_mac::TagLen;
use rand_core::SeedableRng;

use crate::record::{Record, Serial};
use crate::slots::Slots;
use crate::{Chunk, Hide, HideShape, RecordArray, Tags};

/// The paper's lines and pages, with a tag for each `lines` lines.
fn shape(lines: Option<usize>) -> HideShape {
    let tags = lines.map(|lines| Tags::new(TagLen::FULL, lines).unwrap());
    HideShape::new(LineSize::new(32).unwrap(), 1024, 8192, tags).unwrap()
}

fn keys() -> Keys {
    Keys::new(Key::from_bytes(&[1; 32]))
}

/// The bus and cipher of the paper's Table 1, behind a cache of one set of eight ways.
struct Machine {
    hide: Hide<RecordArray>,
    cache: Cache,
    link: Link<Ram, CycleModel>,
    now: Cycle,
}

impl Machine {
    fn new(shape: HideShape, background: bool) -> Self {
        let (mut layout, geometry) = (Layout::new(), Geometry::new("cache", 8, 8).unwrap());
        let records = RecordArray::new(&mut layout, shape).unwrap();
        let hide = Hide::new(&mut layout, &keys(), shape, records, geometry).unwrap();
        let (bus, unit) =
            (BusTiming::new(8, Cycles(80), Cycles(5)), Pipeline::new(Cycles(11), Cycles(1)));
        let model = CycleModel::new(Timing::new(bus, unit, unit)).unwrap();
        Self {
            hide: hide.with_background(background),
            cache: Cache::new(geometry, 32, 0),
            link: Link::metered(Ram::new(layout.size()), model),
            now: Cycle(0),
        }
    }

    /// The cycles until `line` is usable and until it is verified, once the machine is idle.
    fn miss(&mut self, line: u64) -> (u64, u64) {
        self.now += Cycles(1_000_000);
        let (bus, mut bytes) = (&mut self.link.bus(), [0; 32]);
        let fetched = self.hide.fetch(bus, &mut self.cache, Line(line), &mut bytes, self.now);
        let (ready @ Ready { usable, verified }, state) = fetched.unwrap();
        self.cache.install(line, &bytes, state, ready);
        ((usable - self.now).0, (verified - self.now).0)
    }
}

#[test]
fn a_miss_takes_the_cycles_of_the_paper_s_figure_6() {
    for (lines, cycles) in [(None, (96, 96)), (Some(1), (96, 107))] {
        let mut machine = Machine::new(shape(lines), true);
        let cold = machine.miss(0);
        assert_eq!(machine.miss(1), cycles);
        assert!(cold.0 > 96 + 80, "a TLB miss fetches the record first");
    }
}

#[test]
fn a_line_is_usable_before_the_rest_of_its_group_is_in() {
    // Sixteen beats end at 155, and the MAC's eight blocks at 85 + 8 × 11.
    for (line, usable) in [(4, 96), (5, 116), (7, 156)] {
        let mut machine = Machine::new(shape(Some(4)), false);
        machine.miss(0);
        assert_eq!(machine.miss(line), (usable, 173));
    }
}

#[test]
fn only_a_permutation_on_demand_holds_up_a_miss() {
    let slowest = |background| {
        let mut machine = Machine::new(shape(Some(1)), background);
        machine.miss(0);
        (1..20).map(|line| machine.miss(line).1).max().unwrap()
    };
    assert_eq!(slowest(true), 107);
    // 12 KiB in and 12 KiB out, at 8 bytes in 5 cycles.
    assert!(slowest(false) > 2 * 7680);
}

#[test]
fn pads_and_tags_bind_the_page_even_under_equal_randoms() {
    let (shape, mut layout) = (shape(Some(1)), Layout::new());
    let mut slots = Slots::new(&mut layout, &keys(), shape).unwrap();
    let mut record = Record::new(shape.slots());
    record.renew(Serial::default().next().unwrap(), &mut Random::seed_from_u64(1));
    let mut backend = vec![0; layout.size() as usize];
    for chunk in [Chunk(0), Chunk(1)] {
        slots.write_chunk(&mut Link::new(&mut backend[..]).bus(), &record, chunk, ()).unwrap();
    }
    let len = 256 * 48;
    assert_ne!(backend[..32], backend[len..][..32]);

    backend.copy_within(..len, len);
    let mut link = Link::new(&mut backend[..]);
    assert!(slots.read_group(&mut link.bus(), &record, Line(0), ()).is_ok());
    assert!(slots.read_group(&mut link.bus(), &record, Line(256), ()).is_err());
}

#[test]
fn debug_shows_no_record() {
    let shown = alloc::format!("{:?}", Machine::new(shape(None), true).hide);
    assert_eq!(shown, alloc::format!("Hide {{ shape: {:?}, .. }}", shape(None)));
}
