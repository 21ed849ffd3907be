use alloc::vec::Vec;

use memward_backend::{Ram, SparseRam};
use memward_core::{Address, Cycle, Cycles, Evidence, Key, Kind, Link, Random};
use memward_cost::{BusTiming, CycleModel, Pipeline, Timing};
use rand_core::{Rng, SeedableRng};

use super::*;

const MISUSE: Fault = Fault::Tampered(Evidence::Unlocated);

/// A tree of 13 leaves and depth 4, over a backend that starts as rubbish.
struct Fixture {
    tree: ManagedTree,
    link: Link<Ram>,
    layout: Layout,
}

impl Fixture {
    fn new(cache: usize) -> Self {
        let (mut layout, keys) = (Layout::new(), Keys::new(Key::from_bytes(&[1; 32])));
        let cache = Geometry::new("cache", cache, cache).unwrap();
        let tree = ManagedTree::new(&mut layout, &keys, 13, 8, HashFunction::Aes, cache).unwrap();
        let mut ram = Ram::new(layout.size());
        ram.fill(0xa5);
        Self { tree, link: Link::new(ram), layout }
    }

    /// With each leaf's number plus one in it, and nothing cached.
    fn full(cache: usize) -> Self {
        let mut fixture = Self::new(cache);
        (0..13).for_each(|leaf| fixture.write(leaf, leaf + 1).unwrap());
        fixture.tree.switch_process();
        fixture
    }

    fn read(&mut self, leaf: u64) -> Result<u64, Fault> {
        let mut bytes = [0; 8];
        self.tree.read(&mut self.link.bus(), leaf, &mut bytes, ())?;
        Ok(u64::from_le_bytes(bytes))
    }

    fn write(&mut self, leaf: u64, value: u64) -> Result<(), Fault> {
        self.tree.write(&mut self.link.bus(), leaf, &value.to_le_bytes(), ())
    }

    fn os(&mut self, routine: impl FnMut(&mut dyn Processor, Node) -> Step + Send + 'static) {
        self.tree.set_os(Box::new(Routine(routine)));
    }

    fn pairs_read(&self) -> u64 {
        let regions = self.layout.regions().iter();
        regions.map(|r| self.link.tally().traffic(r).read / r.item_len() as u64).sum()
    }
}

type Step = Result<(), Exception>;

struct Routine<F>(F);

impl<F: FnMut(&mut dyn Processor, Node) -> Step + Send> Os for Routine<F> {
    fn load_page_info(&mut self, processor: &mut dyn Processor, node: Node) -> Step {
        self.0(processor, node)
    }
}

fn load(processor: &mut dyn Processor, node: Node) -> Result<Loaded, Exception> {
    processor.load_node(processor.address_of(node).unwrap(), node)
}

#[test]
fn a_read_gives_the_leaf_and_a_write_moves_the_root() {
    for cache in [0, 1, 3, 64] {
        let mut fixture = Fixture::new(cache);
        assert_eq!(fixture.read(12), Ok(0));
        for round in 1..4 {
            (0..13).for_each(|leaf| fixture.write(leaf, 100 * round + leaf).unwrap());
            (0..13).for_each(|leaf| assert_eq!(fixture.read(leaf), Ok(100 * round + leaf)));
        }
    }
}

#[test]
fn a_cold_miss_fills_a_line_of_the_buffer_for_every_level_and_a_warm_one_stops_early() {
    // Leaves 4 and 6 part at the last level; 4 and 12, at the first.
    for (cache, costs) in [(0, [4, 4, 4, 4]), (64, [4, 0, 1, 3])] {
        let mut fixture = Fixture::full(cache);
        for (leaf, cost) in [4, 5, 6, 12].into_iter().zip(costs) {
            let before = fixture.pairs_read();
            fixture.read(leaf).unwrap();
            assert_eq!(fixture.pairs_read() - before, cost);
        }
    }
}

#[test]
fn a_cold_miss_among_the_paper_s_pages_takes_19_hashes_one_after_another() {
    let cycles = |hash| {
        let (mut layout, keys) = (Layout::new(), Keys::new(Key::from_bytes(&[1; 32])));
        let (function, cache) = (HashFunction::Aes, Geometry::NONE);
        let mut tree = ManagedTree::new(&mut layout, &keys, 1 << 19, 280, function, cache).unwrap();
        let (bus, unit) =
            (BusTiming::new(8, Cycles(80), Cycles(5)), Pipeline::new(hash, Cycles(1)));
        let model = CycleModel::new(Timing::new(bus, unit, unit)).unwrap();
        let mut link = Link::metered(SparseRam::new(layout.size()), model);
        tree.read(&mut link.bus(), 12_345, &mut [0; 280], Cycle(0)).unwrap().0
    };
    // The top pair is asked for last, behind 560 bytes of records and 17 other pairs.
    let fetches = 75 + (560 + 18 * 32) / 8 * 5;
    assert_eq!(cycles(Cycles(80)), fetches + 1520);
    assert_eq!(cycles(Cycles(100)), fetches + 1900);
}

#[test]
fn with_no_cache_an_update_loads_its_path_once() {
    let mut fixture = Fixture::new(0);
    fixture.write(3, 1).unwrap();
    assert_eq!(fixture.pairs_read(), 4);
}

#[test]
fn every_stored_byte_is_covered() {
    let layout = Fixture::new(0).layout;
    for at in (0..layout.size()).map(Address) {
        // Item 0 of the digests is spare, and 13 leaves need all the others.
        let found = layout.locate(at).filter(|(r, item)| r.kind() != Kind::NODE || *item > 0);
        let Some((region, item)) = found else { continue };
        let mut fixture = Fixture::full(0);
        fixture.link.backend_mut()[at.0 as usize] ^= 1;
        let fault = (0..13).find_map(|leaf| fixture.read(leaf).err());
        assert_eq!(fault, Some(Fault::Tampered(Evidence::Metadata(region.item(item).at))));
    }
}

#[test]
fn neither_a_rollback_nor_zeros_pass_after_a_process_switch() {
    for zeros in [false, true] {
        let mut fixture = Fixture::full(64);
        let old = fixture.link.backend().clone();
        fixture.write(2, 77).unwrap();
        fixture.tree.switch_process();
        assert_eq!(fixture.read(2), Ok(77));

        fixture.tree.switch_process();
        *fixture.link.backend_mut() = if zeros { Ram::new(fixture.layout.size()) } else { old };
        assert!(matches!(fixture.read(2), Err(Fault::Tampered(Evidence::Metadata(_)))));
    }
}

#[test]
fn an_update_does_not_bless_a_forged_sibling_above_a_cached_leaf() {
    let mut fixture = Fixture::full(1);
    fixture.read(0).unwrap();
    let top = fixture.layout.regions()[1].item(1);
    fixture.link.backend_mut()[top.at.0 as usize + top.len - 1] ^= 1;
    assert_eq!(fixture.write(0, 9), Err(Fault::Tampered(Evidence::Metadata(top.at))));
}

#[test]
fn next_written_finds_each_leaf_in_use() {
    let mut fixture = Fixture::new(0);
    [1, 2, 7, 12].into_iter().for_each(|leaf| fixture.write(leaf, 1).unwrap());
    let mut next = |from| fixture.tree.next_written(&mut fixture.link.bus(), from, ()).unwrap();
    let found: Vec<_> = [0, 1, 2, 3, 8, 12, 13].map(&mut next).into_iter().flatten().collect();
    assert_eq!(found, [1, 1, 2, 7, 12, 12]);
}

#[test]
fn positions_and_addresses_are_range_checked() {
    let nodes = [(0, 0), (5, 0), (u32::MAX, 0), (1, 2), (4, 14), (4, u64::MAX), (3, 1 << 57)];
    let places = nodes.map(|(depth, index)| (Address(0), Node { depth, index }));
    let leaf = Node { depth: 4, index: 0 };
    for (address, node) in places.into_iter().chain([(Address(u64::MAX), leaf)]) {
        let mut fixture = Fixture::full(4);
        fixture.os(move |processor, wanted| {
            assert!(node == leaf || processor.address_of(node).is_none());
            processor.load_node(address, node)?;
            HonestOs.load_page_info(processor, wanted)
        });
        assert_eq!(fixture.read(0), Err(MISUSE));
    }
}

#[test]
fn another_pair_does_not_pass_for_the_one_that_was_named() {
    let mut fixture = Fixture::full(4);
    fixture.os(|processor, node| {
        HonestOs.load_page_info(processor, node.parent())?;
        let cousin = processor.address_of(Node { index: node.index ^ 2, ..node }).unwrap();
        processor.load_node(cousin, node)?;
        processor.hash_check(node.depth)
    });
    assert!(matches!(fixture.read(0), Err(Fault::Tampered(Evidence::Metadata(_)))));
}

#[test]
fn a_miss_fails_unless_the_wanted_leaf_was_checked() {
    let routines: [fn(&mut dyn Processor, Node) -> Step; 4] = [
        |_, _| Ok(()),
        |processor, node| load(processor, node).map(drop),
        |processor, node| HonestOs.load_page_info(processor, Node { index: 2, ..node }),
        // A parent in the buffer is not a resident one.
        |processor, node| {
            load(processor, node)?;
            load(processor, node.parent())?;
            processor.hash_check(node.depth)
        },
    ];
    for routine in routines {
        let mut fixture = Fixture::full(4);
        fixture.os(routine);
        assert_eq!(fixture.read(0), Err(MISUSE));
    }
}

#[test]
fn a_check_consumes_its_line_and_an_exception_cannot_be_swallowed() {
    for depth in [4, 0, 5, u32::MAX] {
        let mut fixture = Fixture::full(4);
        fixture.os(move |processor, node| {
            HonestOs.load_page_info(processor, node)?;
            assert_eq!(processor.hash_check(depth), Err(Exception));
            assert_eq!(load(processor, node), Err(Exception));
            Ok(())
        });
        assert_eq!(fixture.read(0), Err(MISUSE));
    }
}

#[test]
fn a_resident_leaf_cannot_be_rolled_back() {
    let mut fixture = Fixture::full(64);
    let old = fixture.link.backend().clone();
    fixture.write(0, 77).unwrap();
    *fixture.link.backend_mut() = old;
    fixture.os(|processor, node| load(processor, node).map(drop));
    assert_eq!(fixture.read(0), Ok(77));

    fixture.os(|processor, node| {
        assert_eq!(load(processor, node), Ok(Loaded::Resident));
        processor.hash_check(node.depth)
    });
    assert_eq!(fixture.read(0), Err(MISUSE));
}

#[test]
fn a_parent_stays_pinned_while_the_cache_moves_on() {
    let mut fixture = Fixture::full(1);
    fixture.os(|processor, node| {
        HonestOs.load_page_info(processor, node.parent())?;
        load(processor, node)?;
        HonestOs.load_page_info(processor, Node { depth: 2, index: 2 })?;
        processor.hash_check(node.depth)
    });
    assert_eq!(fixture.read(0), Ok(1));
}

#[test]
fn switching_process_in_the_middle_of_an_update_loses_nothing() {
    let mut fixture = Fixture::full(64);
    fixture.os(|processor, node| {
        processor.switch_process();
        HonestOs.load_page_info(processor, node)
    });
    let before = fixture.pairs_read();
    fixture.write(6, 77).unwrap();
    assert_eq!(fixture.pairs_read() - before, 4 + 3 + 2 + 1);
    assert_eq!((fixture.read(6), fixture.read(12)), (Ok(77), Ok(13)));
}

#[test]
fn a_hostile_os_with_old_nodes_gets_the_right_leaf_or_an_error() {
    let (mut served, mut refused) = (0, 0);
    for seed in 0..300 {
        let mut random = Random::seed_from_u64(seed);
        let mut fixture = Fixture::full([0, 1, 4][seed as usize % 3]);
        let mut model: Vec<u64> = (1..=13).collect();
        let old = fixture.link.backend().clone();
        let mut whim = Random::seed_from_u64(!seed);
        fixture.os(move |processor, wanted| {
            let mut below = |bound: u32| whim.next_u32() % bound;
            while below(4) == 0 {
                let depth = 1 + below(4);
                let node = Node { depth, index: below(1 << depth).min(13).into() };
                let _ = match below(16) {
                    0 => processor.hash_check(depth),
                    1 => processor.load_node(Address(below(400).into()), node).map(drop),
                    2..5 => load(processor, node).map(drop),
                    5..7 => {
                        processor.switch_process();
                        continue;
                    }
                    _ => HonestOs.load_page_info(processor, node),
                };
            }
            HonestOs.load_page_info(processor, wanted)
        });
        let outcome = (0..50).try_for_each(|_| {
            let (leaf, value) = (random.next_u64() % 13, random.next_u64());
            if value % 16 == 0 {
                let at = (value >> 8) as usize % (old.len() / 16) * 16;
                fixture.link.backend_mut()[at..][..16].copy_from_slice(&old[at..][..16]);
            }
            served += 1;
            match value % 3 {
                0 => fixture.write(leaf, value).map(|()| model[leaf as usize] = value),
                _ => fixture.read(leaf).map(|value| assert_eq!(value, model[leaf as usize])),
            }
        });
        refused += u32::from(outcome.is_err());
    }
    assert!(served > 3000 && refused > 100, "{served} served, {refused} refused");
}

#[test]
fn impossible_trees_are_refused() {
    let keys = Keys::new(Key::from_bytes(&[1; 32]));
    for (leaves, len, key) in [(0, 8, "leaves"), (u64::MAX, 8, "leaves"), (1, 12, "leaf_len")] {
        let (layout, function) = (&mut Layout::new(), HashFunction::Aes);
        let tree = ManagedTree::new(layout, &keys, leaves, len, function, Geometry::NONE);
        assert_eq!(tree.unwrap_err().key, key);
    }
}
