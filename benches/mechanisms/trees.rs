//! A verified read, and a verified update, of a random leaf among 2^20.

use std::cell::LazyCell;

use criterion::Criterion;
use memward::Ram;
use memward_benches::Scatter;
use memward_core::{Arrival, Cache, Geometry, Layout, Line, Link, Run};
use memward_mac::TagLen;
use memward_merkle::managed::ManagedTree;
use memward_merkle::{
    CounterLevel, CounterTree, CounterTreeShape, HashFunction, HashTree, HashTreeShape,
};
use rs_merkle::algorithms::Sha256;
use rs_merkle::{Hasher, MerkleTree};

use crate::keys;

const LEAVES: u64 = 1 << 20;
const LEAF: [u8; 64] = [1; 64];

/// 256 KiB of nodes of 64 bytes.
fn cached() -> Geometry {
    Geometry::at_most(4096, 8)
}

pub(crate) fn bench(criterion: &mut Criterion) {
    time(criterion, "hash_tree", || hash_tree(4, HashFunction::Aes, cached()));
    // The peer's own shape and hash.
    time(criterion, "binary_sha256_uncached", || {
        hash_tree(2, HashFunction::Sha256, Geometry::NONE)
    });
    time(criterion, "counter_tree", counter_tree);
    time(criterion, "managed_tree", managed_tree);
    time(criterion, "rs_merkle", rs_merkle);
}

/// `build` makes a full tree, as a function that reads a leaf and, if told to, updates it.
fn time<F: FnMut(u64, bool)>(criterion: &mut Criterion, id: &str, build: impl FnOnce() -> F) {
    let (mut tree, mut scatter) = (LazyCell::new(build), Scatter::default());
    for (group, update) in [("tree_read", false), ("tree_update", true)] {
        criterion.benchmark_group(group).bench_function(id, |bencher| {
            let tree = &mut *tree;
            bencher.iter(|| tree(scatter.below(LEAVES), update));
        });
    }
}

fn filled<F: FnMut(u64, bool)>(mut tree: F) -> F {
    (0..LEAVES).for_each(|leaf| tree(leaf, true));
    tree
}

fn hash_tree(arity: usize, function: HashFunction, geometry: Geometry) -> impl FnMut(u64, bool) {
    let (mut layout, shape) =
        (Layout::new(), HashTreeShape::new(LEAVES, LEAF.len(), arity, function));
    let mut tree = HashTree::new(&mut layout, &keys(), &shape).unwrap();
    let mut link = Link::new(Ram::new(layout.size()));
    let mut cache = Cache::new(cached(), tree.node_len(), tree.depth());
    for leaf in 0..LEAVES {
        tree.update(&mut link.bus(), &mut cache, leaf, &LEAF, ()).unwrap();
        tree.settle(&mut link.bus(), &mut cache, ()).unwrap();
    }
    tree.flush(&mut link.bus(), &mut cache, ()).unwrap();
    let mut cache = Cache::new(geometry, tree.node_len(), tree.depth());
    move |leaf, update| {
        let bus = &mut link.bus();
        assert!(tree.verify(bus, &mut cache, leaf, &LEAF, Arrival::at(()), ()).unwrap().written);
        if update {
            tree.update(bus, &mut cache, leaf, &LEAF, ()).unwrap();
        }
        tree.settle(bus, &mut cache, ()).unwrap();
    }
}

fn counter_tree() -> impl FnMut(u64, bool) {
    // A format that never overflows, since there are no lines here to encrypt again.
    let (mut layout, levels) = (Layout::new(), [CounterLevel::monolithic(8, 56)]);
    let shape = CounterTreeShape::new(LEAVES, &levels, TagLen::new(7).unwrap());
    let mut tree = CounterTree::new(&mut layout, &keys(), &shape).unwrap();
    let mut link = Link::new(Ram::new(layout.size()));
    let mut cache = Cache::new(cached(), tree.node_len(), tree.depth());
    filled(move |line, update| {
        let (bus, line) = (&mut link.bus(), Line(line));
        let leaf = tree.leaf(bus, &mut cache, line, ()).unwrap();
        if update {
            assert!(tree.advance(&mut cache, &leaf, Run::single(line)).unwrap().is_none());
        }
        assert!(leaf.version(&cache, line).is_written());
        tree.settle(bus, &mut cache, ()).unwrap();
    })
}

fn managed_tree() -> impl FnMut(u64, bool) {
    let mut layout = Layout::new();
    let mut tree =
        ManagedTree::new(&mut layout, &keys(), LEAVES, LEAF.len(), HashFunction::Aes, cached())
            .unwrap();
    let (mut link, mut bytes) = (Link::new(Ram::new(layout.size())), LEAF);
    filled(move |leaf, update| {
        tree.read(&mut link.bus(), leaf, &mut bytes, ()).unwrap();
        if update {
            tree.write(&mut link.bus(), leaf, &LEAF, ()).unwrap();
        }
    })
}

/// It cannot change a leaf in place, so its update is a verification and a new root from the same
/// proof. Making the proofs, which takes it far longer, is not timed.
fn rs_merkle() -> impl FnMut(u64, bool) {
    let count = LEAVES as usize;
    let tree = MerkleTree::<Sha256>::from_leaves(&vec![Sha256::hash(&LEAF); count]);
    let (root, mut scatter) = (tree.root().unwrap(), Scatter::default());
    let proofs = [(); 16]
        .map(|()| [scatter.below(LEAVES) as usize])
        .map(|index| (tree.proof(&index), index));
    move |leaf, update| {
        let (proof, index) = &proofs[leaf as usize % proofs.len()];
        assert!(proof.verify(root, index, &[Sha256::hash(&LEAF)], count));
        if update {
            assert_ne!(proof.root(index, &[Sha256::hash(&[2; 64])], count).unwrap(), root);
        }
    }
}
