//! The OS-managed tree under a hostile operating system and a hostile memory.

use std::sync::mpsc::{self, Receiver};

use memward::Ram;
use memward::backend::{Address, Adversary, Backend, Extent, Moment, Trap};
use memward_attack::arbitrary::{Result, Unstructured};
use memward_core::{Fault, Geometry, Key, Keys, Layout, Link};
use memward_merkle::HashFunction;
use memward_merkle::managed::{Exception, HonestOs, ManagedTree, Node, Os, Processor};

/// Whatever the two do, a read gives the last value written or an error. While both are honest,
/// nothing fails.
pub(crate) fn fuzz(input: &[u8]) {
    // Drawing from an input that has run out gives zeros, not an error.
    run(&mut Unstructured::new(input)).expect("choices are never empty");
}

fn run(u: &mut Unstructured) -> Result<()> {
    let (leaves, leaf_len) = (u.int_in_range(1..=40u64)?, *u.choose(&[8, 16, 32, 40])?);
    let function = *u.choose(&[HashFunction::Aes, HashFunction::Blake3, HashFunction::Sha256])?;
    let (sets, ways) = (*u.choose(&[0, 1, 2, 8])?, u.int_in_range(1..=4)?);
    let cache = Geometry::new("cache", sets * ways, ways).unwrap();
    let (mut layout, keys) = (Layout::new(), Keys::new(Key::from_bytes(&[1; 32])));
    let mut tree = ManagedTree::new(&mut layout, &keys, leaves, leaf_len, function, cache).unwrap();
    let (orders, routines) = mpsc::channel();
    tree.set_os(Box::new(HostileOs(routines)));

    let adversary = Adversary::new(Ram::new(layout.size()));
    let mut link = Link::new(adversary.clone());
    let (mut model, mut moments) = (vec![0u8; leaves as usize], vec![Moment::default()]);
    let mut disobeyed = false;
    while !u.is_empty() {
        let (leaf, bus) = (u.int_in_range(0..=leaves - 1)?, &mut link.bus());
        let mut bytes = vec![u.arbitrary()?; leaf_len];
        let result = match u.int_in_range(0..=11u8)? {
            0..=3 => tree.write(bus, leaf, &bytes, ()).map(|()| model[leaf as usize] = bytes[0]),
            4..=6 => (tree.read(bus, leaf, &mut bytes, ()))
                .map(|()| assert_eq!(bytes, vec![model[leaf as usize]; leaf_len])),
            7 => tree.next_written(bus, leaf, ()).map(|next| {
                assert_eq!(next, (leaf..leaves).find(|&leaf| model[leaf as usize] != 0));
            }),
            8 => {
                tree.switch_process();
                continue;
            }
            9 => {
                tamper(u, &adversary, &moments)?;
                continue;
            }
            _ => {
                let routine = (0..u.int_in_range(0..=12u8)?).map(|_| Move::draw(u));
                orders.send(routine.collect::<Result<_>>()?).unwrap();
                disobeyed = true;
                continue;
            }
        };
        moments.push(adversary.now());
        let backend_failed = link.take_error().is_some();
        match result {
            Ok(()) => {}
            Err(Fault::Backend) if backend_failed => {}
            Err(Fault::Interrupted) if backend_failed => break,
            Err(Fault::Tampered(_)) if disobeyed || adversary.lies() > 0 => break,
            Err(fault) => panic!("no cause for {fault:?}"),
        }
    }
    Ok(())
}

fn tamper(u: &mut Unstructured, adversary: &Adversary<Ram>, moments: &[Moment]) -> Result<()> {
    let (moment, skip) = (*u.choose(moments)?, u.int_in_range(0..=15)?);
    let at = Address(u.int_in_range(0..=adversary.size() - 1)?);
    let len = (adversary.size() - at.0).min(u.int_in_range(1..=255)?) as usize;
    match u.int_in_range(0..=6u8)? {
        0 => adversary.flip(at, 1).unwrap(),
        1 => adversary.replay(Extent { at, len }, moment).unwrap(),
        2 => adversary.roll_back(moment).unwrap(),
        3 => adversary.set_trap(skip, Trap::Stale { moment }),
        4 => adversary.set_trap(skip, Trap::Garble { byte: len }),
        5 => adversary.set_trap(skip, Trap::Drop { writes: len as u64 }),
        _ => adversary.set_trap(skip, Trap::Fail { kept: len }),
    }
    Ok(())
}

/// Serves each miss with the next routine that it was sent, or else honestly. It ignores traps.
struct HostileOs(Receiver<Vec<Move>>);

enum Move {
    /// The honest routine, for a node that need not be the one wanted.
    Serve(Pick),
    /// Loads a node from the address of another, plus an offset.
    LoadNode {
        node: Pick,
        stored: Pick,
        offset: u64,
    },
    HashCheck(Pick),
    SwitchProcess,
}

/// A node, by its place relative to the one that is wanted. It need not exist.
#[derive(Clone, Copy)]
struct Pick {
    up: i8,
    aside: u64,
}

impl Os for HostileOs {
    fn load_page_info(
        &mut self,
        processor: &mut dyn Processor,
        wanted: Node,
    ) -> Result<(), Exception> {
        let Ok(routine) = self.0.try_recv() else {
            return HonestOs.load_page_info(processor, wanted);
        };
        for step in routine {
            match step {
                Move::Serve(node) => _ = HonestOs.load_page_info(processor, node.near(wanted)),
                Move::LoadNode { node, stored, offset } => {
                    let Address(address) =
                        processor.address_of(stored.near(wanted)).unwrap_or_default();
                    _ = processor
                        .load_node(Address(address.wrapping_add(offset)), node.near(wanted));
                }
                Move::HashCheck(node) => _ = processor.hash_check(node.near(wanted).depth),
                Move::SwitchProcess => processor.switch_process(),
            }
        }
        Ok(())
    }
}

impl Move {
    fn draw(u: &mut Unstructured) -> Result<Self> {
        let node = Pick::draw(u)?;
        Ok(match u.int_in_range(0..=8u8)? {
            0..=2 => Self::Serve(node),
            3 | 4 => Self::LoadNode { node, stored: node, offset: 0 },
            5 => Self::LoadNode {
                node,
                stored: Pick::draw(u)?,
                offset: *u.choose(&[0, 0, 1, 8, u64::MAX])?,
            },
            6 | 7 => Self::HashCheck(node),
            _ => Self::SwitchProcess,
        })
    }
}

impl Pick {
    fn draw(u: &mut Unstructured) -> Result<Self> {
        let up = *u.choose(&[0, 0, 0, 0, 1, 1, 2, 3, 4, 5, 6, -1, -2, i8::MIN])?;
        Ok(Self { up, aside: *u.choose(&[0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 8, 16, 32, u64::MAX])? })
    }

    fn near(self, wanted: Node) -> Node {
        let index = wanted.index >> self.up.max(0);
        Node { depth: wanted.depth.wrapping_sub_signed(self.up.into()), index: index ^ self.aside }
    }
}
