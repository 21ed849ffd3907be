//! Encrypt-then-MAC for batches of lines.

use alloc::vec;
use alloc::vec::Vec;

use memward_core::AlignedBytes;
use memward_encrypt::Pads;
use memward_mac::{LineMac, Pmac, TagLen};

use crate::ConfigError;
use crate::scheme::*;
use crate::schemes::shared::TagSettings;

/// Seals and opens up to a batch of lines, each under its nonce.
///
/// A line's pads and its tag share a nonce, under different keys. The methods are always inlined,
/// so that a caller with a single nonce gets code without loops.
pub(super) struct Sealer {
    pub(super) lines: Region,
    pub(super) tags: Region,
    pub(super) tag: TagLen,
    line: LineSize,
    pads: Pads,
    mac: Pmac,
    computed: Vec<Block>,
    /// Lines on their way out, then their tags.
    sealed: AlignedBytes,
}

/// Lines and their tags as they were read into trusted memory.
pub(super) struct Stored<'a, T> {
    pub(super) lines: (&'a [u8], Arrival<T>),
    pub(super) tags: (&'a [u8], Arrival<T>),
}

impl<'a, T: Time> Stored<'a, T> {
    #[inline]
    pub(super) fn gathered(gather: &'a Gather, (lines, tags): (Piece, Piece)) -> Self {
        let part = |piece| (gather.bytes(piece), gather.arrival(piece));
        Self { lines: part(lines), tags: part(tags) }
    }
}

impl Sealer {
    pub(super) fn new(setup: &mut Setup, settings: &TagSettings) -> Result<Self, ConfigError> {
        let (lines, tags, tag) = settings.lay_out(setup)?;
        Ok(Self {
            lines,
            tags,
            tag,
            line: setup.line,
            pads: Pads::new(setup.keys.cipher("line pad")?, setup.line),
            mac: Pmac::new(setup.keys.cipher("line tag")?, setup.line.bytes(), setup.batch)?,
            computed: vec![Block::default(); setup.batch],
            sealed: AlignedBytes::new(setup.batch * (setup.line.bytes() + tag.bytes())),
        })
    }

    #[inline]
    pub(super) fn nonce(&self, line: Line, version: Version) -> Nonce {
        self.pads.nonce(line, version)
    }

    /// Adds `run` and its tags to `gather`.
    #[inline]
    pub(super) fn list(&self, gather: &mut Gather, run: Run) -> (Piece, Piece) {
        (
            gather.add(&self.lines, run.first.0, run.count),
            gather.add(&self.tags, run.first.0, run.count),
        )
    }

    /// Verifies all the lines, and only then decrypts them into `into`. Their nonces are known at
    /// `known`.
    #[inline(always)]
    pub(super) fn open<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        nonces: &[Nonce],
        known: Ready<T>,
        stored: Stored<T>,
        into: &mut [u8],
    ) -> Result<Ready<T>, Fault> {
        let Stored { lines: (sealed, arrival), tags: (tags, tagged) } = stored;
        let computed = &mut self.computed[..nonces.len()];
        self.mac.tags(nonces, sealed, computed)?;
        if !self.tag.all_match(computed, tags) {
            self.find_forgery(nonces, tags)?;
        }
        self.pads.apply_many(nonces, sealed, into)?;
        for (i, _) in nonces.iter().enumerate().filter(|(_, nonce)| !nonce.version().is_written()) {
            into[i * self.line.bytes()..][..self.line.bytes()].fill(0);
        }

        let pads = bus.aes(Blocks::Parallel(nonces.len() * self.line.blocks()), known.usable);
        let usable = bus.xor(pads.max(arrival.last));
        let checked = self.meter_tags(bus, nonces.len(), arrival, known.usable).max(tagged.last);
        Ok(Ready::new(usable, checked.max(known.verified)))
    }

    /// Encrypts, tags and stores the lines from `first` on.
    #[inline(always)]
    pub(super) fn seal<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        nonces: &[Nonce],
        first: Line,
        plain: &[u8],
        at: T,
    ) -> Result<(), Fault> {
        let pads = bus.aes(Blocks::Parallel(nonces.len() * self.line.blocks()), at);
        let encrypted = bus.xor(pads);
        let tagged = self.meter_tags(bus, nonces.len(), Arrival::at(encrypted), at);

        let (sealed, tags) = self.sealed.split_at_mut(plain.len());
        let computed = &mut self.computed[..nonces.len()];
        let tags = &mut tags[..nonces.len() * self.tag.bytes()];
        self.pads.apply_many(nonces, plain, sealed)?;
        self.mac.tags(nonces, sealed, computed)?;
        self.tag.pack(computed, tags);
        bus.write(&self.lines, first.0, sealed, encrypted)?;
        bus.write(&self.tags, first.0, tags, tagged).map(drop)
    }

    pub(super) fn heap_size(&self) -> usize {
        let buffers = size_of_val(&self.computed[..]) + self.sealed.heap_size();
        self.pads.heap_size() + self.mac.heap_size() + buffers
    }

    /// Only the tag of an unwritten line may be wrong.
    fn find_forgery(&self, nonces: &[Nonce], stored: &[u8]) -> Result<(), Fault> {
        let tags = self.computed.iter().zip(stored.chunks_exact(self.tag.bytes()));
        for (nonce, (tag, stored)) in nonces.iter().zip(tags) {
            if nonce.version().is_written() && !self.tag.matches(tag, stored) {
                let line = Line(nonce.position() / self.line.blocks() as u64);
                return Err(Fault::Tampered(Evidence::Line(line)));
            }
        }
        Ok(())
    }

    /// PMAC takes each block as it comes, and needs the nonce only for its last step.
    #[inline]
    fn meter_tags<T: Time>(
        &self,
        bus: &mut Bus<T>,
        count: usize,
        lines: Arrival<T>,
        nonces: T,
    ) -> T {
        let summed = bus.aes_on_arrival(Blocks::Parallel(count * self.line.blocks()), lines);
        bus.aes(Blocks::Parallel(count), summed.max(nonces))
    }
}
