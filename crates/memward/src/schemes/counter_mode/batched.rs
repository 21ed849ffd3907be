//! Many lines at a time, around the cache.

use memward_core::Extent;

use super::CounterMode;
use super::sealer::{Sealer, Stored};
use crate::scheme::*;

impl<T: Time> Batched<T> for CounterMode {
    #[inline(always)]
    fn prefetch(&self, bus: &Bus<T>, run: Run) {
        let Sealer { lines, tags, .. } = &self.sealer;
        bus.prefetch(&[self.tree.leaf_extent(run.first), tags.span(run), lines.span(run)]);
    }

    fn read_prefetched(
        &mut self,
        bus: &mut Bus<T>,
        line: Line,
        into: &mut [u8],
        at: T,
    ) -> Result<(), Fault> {
        // The usual line needs no list, and with its size as a constant, few checks.
        let Some(into) = into.as_mut_array::<64>() else {
            return self.read(bus, Run::single(line), into, at);
        };
        // The leaf is verified and the pad made while the line is on its way to the host's cache.
        let nonce = [self.sealer.nonce(line, self.tree.version(bus, &mut self.nodes, line, at)?)];
        self.sealer.prepare(&nonce)?;
        let (sealed, tag) = (&mut [0; 64], &mut Block::default()[..self.sealer.tag.bytes()]);
        let tagged = bus.read(&self.sealer.tags, line.0, tag, at)?;
        let arrival = bus.read(&self.sealer.lines, line.0, sealed, at)?;
        let stored = Stored { lines: (sealed, arrival), tags: (tag, tagged) };
        self.sealer.open(bus, &nonce, Ready::at(at), stored, into).map(drop)
    }

    fn read(&mut self, bus: &mut Bus<T>, run: Run, into: &mut [u8], at: T) -> Result<(), Fault> {
        self.gather.clear();
        let pieces = self.sealer.list(&mut self.gather, run);
        let later = self.prefetch_half(bus, run);
        let mut rest = run;
        while rest.count > 0 {
            let leaf = self.tree.leaf(bus, &mut self.nodes, rest.first, at)?;
            let part = leaf.part_of(rest);
            self.list_nonces(&leaf, part, run.count - rest.count);
            self.tree.settle(bus, &mut self.nodes, at)?;
            rest = rest.after(part);
        }
        bus.prefetch(&later);
        self.open_gathered(bus, run.count, pieces, into, at)
    }

    fn read_scattered(
        &mut self,
        bus: &mut Bus<T>,
        lines: &[Line],
        into: &mut [u8],
        at: T,
    ) -> Result<(), Fault> {
        self.gather.clear();
        let sealed = self.gather.add_each(&self.sealer.lines, lines.iter().map(|line| line.0));
        let tags = self.gather.add_each(&self.sealer.tags, lines.iter().map(|line| line.0));
        let versions = self.tree.versions(bus, &mut self.nodes, lines, at)?;
        for (nonce, (&line, &version)) in self.nonces.iter_mut().zip(lines.iter().zip(versions)) {
            *nonce = self.sealer.nonce(line, version);
        }
        bus.prefetch(self.gather.extents());
        self.open_gathered(bus, lines.len(), (sealed, tags), into, at)
    }

    fn write(
        &mut self,
        bus: &mut Bus<T>,
        cache: &Cache,
        mut run: Run,
        mut bytes: &[u8],
        at: T,
    ) -> Result<(), Fault> {
        let mut later = &self.prefetch_half(bus, run)[..];
        while run.count > 0 {
            let (leaf, part) = self.advance(bus, cache, run, at)?;
            let (plain, rest) = bytes.split_at(part.count * self.sealer.lines.item_len());
            self.list_nonces(&leaf, part, 0);
            bus.prefetch(core::mem::take(&mut later));
            // The old versions are gone, and no cached copy is left to try again with.
            self.sealer
                .seal(bus, &self.nonces[..part.count], part.first, plain, leaf.ready.verified)
                .map_err(Fault::fatal)?;
            self.tree.settle(bus, &mut self.nodes, at)?;
            (run, bytes) = (run.after(part), rest);
        }
        Ok(())
    }
}

impl CounterMode {
    /// Hints at the first half of `run`, and returns the rest. The host takes only so many hints
    /// at a time without stalling, so there should be work between the two.
    fn prefetch_half<T: Time>(&self, bus: &Bus<T>, run: Run) -> [Extent; 2] {
        let half = Run { count: run.count / 2, ..run };
        self.prefetch(bus, half);
        [self.sealer.tags.span(run.after(half)), self.sealer.lines.span(run.after(half))]
    }

    /// Reads the lines and tags that are listed, in one round trip, and opens them.
    fn open_gathered<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        count: usize,
        pieces: (Piece, Piece),
        into: &mut [u8],
        at: T,
    ) -> Result<(), Fault> {
        let nonces = &self.nonces[..count];
        self.sealer.prepare(nonces)?;
        bus.gather(&mut self.gather, at)?;
        let stored = Stored::gathered(&self.gather, pieces);
        self.sealer.open(bus, nonces, Ready::at(at), stored, into).map(drop)
    }
}
