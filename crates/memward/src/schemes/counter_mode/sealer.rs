//! Encrypt-then-MAC for batches of lines.

use alloc::vec;
use alloc::vec::Vec;

use memward_core::AlignedBytes;
use memward_encrypt::Pads;
use memward_mac::{LineMac, Pmac, TagLen};
use zeroize::Zeroizing;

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
    /// The pads of lines on their way in, or lines on their way out and then their tags.
    work: Zeroizing<AlignedBytes>,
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
            mac: Pmac::new(setup.keys.cipher("line tag")?, setup.line.bytes())?
                .with_batch(setup.batch),
            computed: vec![Block::default(); setup.batch],
            work: Zeroizing::new(AlignedBytes::new(
                setup.batch * (setup.line.bytes() + tag.bytes()),
            )),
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

    /// Makes the pads for the next [`open`](Self::open), which need not wait for the lines.
    #[inline(always)]
    pub(super) fn prepare(&mut self, nonces: &[Nonce]) -> Result<(), Fault> {
        Ok(self.pads.generate(nonces, &mut self.work[..nonces.len() * self.line.bytes()])?)
    }

    /// Verifies all the prepared lines, and only then decrypts them into `into`. Their nonces are
    /// known at `known`.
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
        Pads::combine(&self.work[..into.len()], sealed, into);
        // Even if its tag matches: a wrong guess at that is no fault, so there may be any number.
        if nonces.iter().any(|nonce| !nonce.version().is_written()) {
            self.zero_unwritten(nonces, into);
        }

        let pads = bus.aes(Blocks::Parallel(nonces.len() * self.line.blocks()), known.usable);
        let usable = bus.xor(pads.max(arrival.last));
        let checked = self.mac.meter(bus, nonces.len(), arrival, known.usable).max(tagged.last);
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
        let tagged = self.mac.meter(bus, nonces.len(), Arrival::at(encrypted), at);

        let (sealed, tags) = self.work.split_at_mut(plain.len());
        let computed = &mut self.computed[..nonces.len()];
        let tags = &mut tags[..nonces.len() * self.tag.bytes()];
        self.pads.apply_many(nonces, plain, sealed)?;
        self.mac.tags(nonces, sealed, computed)?;
        self.tag.pack(computed, tags);
        bus.write(&self.lines, first.0, sealed, encrypted)?;
        bus.write(&self.tags, first.0, tags, tagged).map(drop)
    }

    pub(super) fn heap_size(&self) -> usize {
        let buffers = size_of_val(&self.computed[..]) + self.work.heap_size();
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

    fn zero_unwritten(&self, nonces: &[Nonce], into: &mut [u8]) {
        let lines = into.chunks_exact_mut(self.line.bytes()).zip(nonces);
        lines.filter(|(_, nonce)| !nonce.version().is_written()).for_each(|(line, _)| line.fill(0));
    }
}
