//! Encrypt-then-MAC for batches of lines.

use alloc::vec;
use alloc::vec::Vec;

use memward_encrypt::Pads;
use memward_mac::{LineMac, Pmac, TagLen};

use crate::ConfigError;
use crate::scheme::*;
use crate::schemes::shared::TagSettings;

/// Seals and opens the lines that have been [listed](Self::list), each under its version.
///
/// A line's pads and its tag share a nonce, under different keys.
pub(super) struct Sealer {
    pub(super) lines: Region,
    pub(super) tags: Region,
    pub(super) tag: TagLen,
    line: LineSize,
    pads: Pads,
    mac: Pmac,
    nonces: Vec<Nonce>,
    computed: Vec<Block>,
    /// Lines on their way out, then their tags.
    sealed: Vec<u8>,
}

/// Lines and tags as they were read, and when their versions are known.
pub(super) struct Stored<'a, T> {
    pub(super) gather: &'a Gather,
    pub(super) lines: Piece,
    pub(super) tags: Piece,
    pub(super) versions: Ready<T>,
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
            nonces: Vec::with_capacity(setup.batch),
            computed: vec![Block::default(); setup.batch],
            sealed: vec![0; setup.batch * (setup.line.bytes() + tag.bytes())],
        })
    }

    /// Starts a new batch.
    #[inline]
    pub(super) fn clear(&mut self) {
        self.nonces.clear();
    }

    /// Adds the lines of `run` to the batch.
    #[inline]
    pub(super) fn list(&mut self, run: Run, version: impl Fn(Line) -> Version) {
        self.nonces.extend(run.lines().map(|line| self.pads.nonce(line, version(line))));
    }

    /// Verifies the whole batch, and only then decrypts it into `into`.
    #[inline]
    pub(super) fn open<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        stored: Stored<T>,
        into: &mut [u8],
    ) -> Result<Ready<T>, Fault> {
        let Stored { gather, lines, tags, versions } = stored;
        let (sealed, computed) = (gather.bytes(lines), &mut self.computed[..self.nonces.len()]);
        self.mac.tags(&self.nonces, sealed, computed)?;
        let (mut claimed, mut all_written) = (gather.bytes(tags), true);
        for (nonce, tag) in self.nonces.iter().zip(computed) {
            let stored;
            (stored, claimed) = claimed.split_at(self.tag.bytes());
            all_written &= nonce.version().is_written();
            if !self.tag.matches(tag, stored) && nonce.version().is_written() {
                let line = Line(nonce.position() / self.line.blocks() as u64);
                return Err(Fault::Tampered(Evidence::Line(line)));
            }
        }
        self.pads.apply_many(&self.nonces, sealed, into)?;
        if !all_written {
            let lines = self.nonces.iter().zip(into.chunks_exact_mut(self.line.bytes()));
            lines
                .filter(|(nonce, _)| !nonce.version().is_written())
                .for_each(|(_, line)| line.fill(0));
        }

        let arrival = gather.arrival::<T>(lines);
        let pads = bus.aes(self.blocks(), versions.usable);
        let usable = bus.xor(pads.max(arrival.last));
        let checked = self.meter_tags(bus, arrival, versions.usable).max(gather.arrival(tags).last);
        Ok(Ready::new(usable, checked.max(versions.verified)))
    }

    /// Encrypts, tags and stores the batch, which is the lines from `first` on.
    #[inline]
    pub(super) fn seal<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        first: Line,
        plain: &[u8],
        at: T,
    ) -> Result<(), Fault> {
        let pads = bus.aes(self.blocks(), at);
        let encrypted = bus.xor(pads);
        let tagged = self.meter_tags(bus, Arrival::at(encrypted), at);

        let (sealed, tags) = self.sealed.split_at_mut(plain.len());
        let computed = &mut self.computed[..self.nonces.len()];
        let tags = &mut tags[..computed.len() * self.tag.bytes()];
        self.pads.apply_many(&self.nonces, plain, sealed)?;
        self.mac.tags(&self.nonces, sealed, computed)?;
        self.tag.pack(computed, tags);
        bus.write(&self.lines, first.0, sealed, encrypted)?;
        bus.write(&self.tags, first.0, tags, tagged).map(drop)
    }

    pub(super) fn heap_size(&self) -> usize {
        let batch = self.computed.len() * (size_of::<Nonce>() + size_of::<Block>());
        self.pads.heap_size() + self.mac.heap_size() + batch + self.sealed.len()
    }

    #[inline]
    fn blocks(&self) -> Blocks {
        Blocks::Parallel(self.nonces.len() * self.line.blocks())
    }

    /// PMAC takes each block as it comes, and needs the version only for its last step.
    #[inline]
    fn meter_tags<T: Time>(&self, bus: &mut Bus<T>, lines: Arrival<T>, versions: T) -> T {
        let summed = bus.aes_on_arrival(self.blocks(), lines);
        bus.aes(Blocks::Parallel(self.nonces.len()), summed.max(versions))
    }
}
