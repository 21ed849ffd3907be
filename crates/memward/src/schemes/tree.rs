//! Hash trees over the lines (Suh et al., section 3.1).

use memward_merkle::{HashFunction, HashTree, HashTreeShape};

use super::direct::Direct;
use super::pair::{Checker, Clear, Pair, Storage, Verdict};
use super::shared::{STAMP_BUFFER, STAMP_GROUP};
use crate::ConfigError;
use crate::scheme::*;

/// A hash tree whose whole path is fetched and hashed on every access. It keeps nothing secret.
pub static TREE: Entry =
    Entry::new("tree", "Hash tree, with the whole path on every access", &tree)
        .with_protection(Protection::new(Secrecy::None, Detection::Caught, Detection::Caught))
        .with_settings(&[HASH, ARITY]);

/// A hash tree whose nodes share the trusted cache with the data. It keeps nothing secret.
pub static CHTREE: Entry = Entry::new("chtree", "Hash tree, with nodes in the data cache", &chtree)
    .with_protection(Protection::new(Secrecy::None, Detection::Caught, Detection::Caught))
    .with_settings(&[HASH]);

/// [`DIRECT`](super::DIRECT) under [`CHTREE`]: the pair that Suh et al. set out to beat.
pub static DIRECT_CHTREE: Entry =
    Entry::new("direct+chtree", "CBC under a cached hash tree", &direct_chtree)
        .with_protection(Protection::new(Secrecy::Full, Detection::Caught, Detection::Caught))
        .with_settings(&[HASH, STAMP_BUFFER, STAMP_GROUP]);

const HASH: Setting = Setting::choice(
    "tree.hash",
    &["aes", "blake3", "sha256"],
    "Hash of a node: AES-PMAC or keyed BLAKE3 in 16 bytes, or SHA-256 in 32",
);

const ARITY: Setting = Setting::number(
    "tree.arity",
    0,
    0..=256,
    "Hashes in a node of the uncached tree, at least 2; 0 for as many as fill a line",
);

fn tree(setup: &mut Setup) -> Result<Pair<Clear, Hashed>, ConfigError> {
    let (storage, function) = (Storage::new(setup)?, function(setup));
    let arity = match setup.number(&ARITY) {
        0 => (setup.line.bytes() / function.digest_len()).max(2),
        1 => return Err(setup.refuse(ARITY.key(), "at least 2 hashes in a node")),
        arity => arity as usize,
    };
    let tree = hash_tree(setup, &storage, arity)?;
    let path = Cache::new(Geometry::NONE, tree.node_len(), tree.depth());
    Ok(Pair::new(Clear, Hashed { tree, path: Some(path) }, storage))
}

fn chtree(setup: &mut Setup) -> Result<Pair<Clear, Hashed>, ConfigError> {
    let storage = Storage::new(setup)?;
    Ok(Pair::new(Clear, Hashed::cached(setup, &storage)?, storage))
}

fn direct_chtree(setup: &mut Setup) -> Result<Pair<Direct, Hashed>, ConfigError> {
    let (cipher, storage) = Direct::with_vectors(setup)?;
    Ok(Pair::new(cipher, Hashed::cached(setup, &storage)?, storage))
}

fn function(setup: &Setup) -> HashFunction {
    match setup.choice(&HASH) {
        "blake3" => HashFunction::Blake3,
        "sha256" => HashFunction::Sha256,
        _ => HashFunction::Aes,
    }
}

fn hash_tree(setup: &mut Setup, storage: &Storage, arity: usize) -> Result<HashTree, ConfigError> {
    let shape = HashTreeShape::new(setup.lines, storage.record_len(), arity, function(setup));
    HashTree::new(&mut setup.layout, &setup.keys, &shape)
}

struct Hashed {
    tree: HashTree,
    /// Holds the nodes that could not be stored, unless nodes go in the trusted cache.
    path: Option<Cache>,
}

impl Hashed {
    fn cached(setup: &mut Setup, storage: &Storage) -> Result<Self, ConfigError> {
        let digest = function(setup).digest_len();
        if setup.line.bytes() < 2 * digest {
            return Err(
                setup.refuse("line", format_args!("lines that hold two hashes of {digest} bytes"))
            );
        }
        let tree = hash_tree(setup, storage, setup.line.bytes() / digest)?;
        setup.queue = tree.depth();
        Ok(Self { tree, path: None })
    }

    /// Nodes displaced from the trusted cache come back through `evict` instead.
    fn settle<T: Time>(&mut self, bus: &mut Bus<T>, at: T) -> Result<(), Fault> {
        self.path.iter_mut().try_for_each(|path| self.tree.settle(bus, path, at))
    }
}

impl Checker for Hashed {
    fn verify<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        cache: &mut Cache,
        line: Line,
        record: &[u8],
        arrival: Arrival<T>,
        at: T,
    ) -> Result<Verdict<T>, Fault> {
        let verified = self.tree.verify(
            bus,
            self.path.as_mut().unwrap_or(cache),
            line.0,
            record,
            arrival,
            at,
        )?;
        self.settle(bus, at)?;
        Ok(Verdict { written: verified.written, at: verified.at })
    }

    fn vouch<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        cache: &mut Cache,
        line: Line,
        record: &[u8],
        at: T,
    ) -> Result<(), Fault> {
        self.tree.update(bus, self.path.as_mut().unwrap_or(cache), line.0, record, at)?;
        self.settle(bus, at)
    }

    fn evict<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        cache: &mut Cache,
        key: u64,
        slot: Slot,
        at: T,
    ) -> Result<(), Fault> {
        self.tree.write_back(bus, cache, key, slot, at)
    }

    fn flush<T: Time>(&mut self, bus: &mut Bus<T>, cache: &mut Cache, at: T) -> Result<(), Fault> {
        self.tree.flush(bus, self.path.as_mut().unwrap_or(cache), at)
    }

    fn next_written<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        cache: &mut Cache,
        _: &Storage,
        from: Line,
        at: T,
    ) -> Result<Option<Line>, Fault> {
        Ok(self.tree.next_written(bus, self.path.as_mut().unwrap_or(cache), from.0, at)?.map(Line))
    }

    fn heap_size(&self) -> usize {
        self.tree.heap_size() + self.path.as_ref().map_or(0, Cache::heap_size)
    }
}
