//! Many lines at a time, around the cache.

use memward_core::Extent;

use super::CounterMode;
use super::sealer::Stored;
use crate::scheme::*;

impl<T: Time> Batched<T> for CounterMode {
    #[inline(always)]
    fn prefetch(&self, bus: &Bus<T>, run: Run) {
        let part = |region: &Region| Extent {
            len: run.count * region.item_len(),
            ..region.item(run.first.0)
        };
        bus.prefetch(&[
            self.tree.leaf_extent(run.first),
            part(&self.sealer.tags),
            part(&self.sealer.lines),
        ]);
    }

    fn read(&mut self, bus: &mut Bus<T>, run: Run, into: &mut [u8], at: T) -> Result<(), Fault> {
        self.gather.clear();
        let pieces = self.sealer.list(&mut self.gather, run);
        self.prefetch(bus, run);
        self.nonces.clear();
        let mut rest = run;
        while rest.count > 0 {
            let leaf = self.tree.leaf(bus, &mut self.nodes, rest.first, at)?;
            let part = leaf.part_of(rest);
            self.list_nonces(&leaf, part);
            self.tree.settle(bus, &mut self.nodes, at)?;
            rest = rest.after(part);
        }
        self.open_gathered(bus, pieces, into, at)
    }

    fn read_scattered(
        &mut self,
        bus: &mut Bus<T>,
        lines: &[Line],
        into: &mut [u8],
        at: T,
    ) -> Result<(), Fault> {
        self.gather.clear();
        let (Some(sealed), Some(tags)) = (
            self.gather.add_each(&self.sealer.lines, lines),
            self.gather.add_each(&self.sealer.tags, lines),
        ) else {
            return Ok(());
        };
        bus.prefetch(self.gather.extents());
        let versions = self.tree.versions(bus, &mut self.nodes, lines, at)?;
        self.nonces.clear();
        self.nonces.extend(
            lines.iter().zip(versions).map(|(&line, &version)| self.sealer.nonce(line, version)),
        );
        self.open_gathered(bus, (sealed, tags), into, at)
    }

    fn write(
        &mut self,
        bus: &mut Bus<T>,
        cache: &Cache,
        mut run: Run,
        mut bytes: &[u8],
        at: T,
    ) -> Result<(), Fault> {
        self.prefetch(bus, run);
        while run.count > 0 {
            let (leaf, part) = self.advance(bus, cache, run, at)?;
            let (plain, rest) = bytes.split_at(part.count * self.sealer.lines.item_len());
            self.nonces.clear();
            self.list_nonces(&leaf, part);
            // The old versions are gone, and no cached copy is left to try again with.
            self.sealer
                .seal(bus, &self.nonces, part.first, plain, leaf.ready.verified)
                .map_err(Fault::fatal)?;
            self.tree.settle(bus, &mut self.nodes, at)?;
            (run, bytes) = (run.after(part), rest);
        }
        Ok(())
    }
}

impl CounterMode {
    /// Reads the lines and tags that are listed, in one round trip, and opens them.
    fn open_gathered<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        pieces: (Piece, Piece),
        into: &mut [u8],
        at: T,
    ) -> Result<(), Fault> {
        bus.gather(&mut self.gather, at)?;
        let stored = Stored::gathered(&self.gather, pieces);
        self.sealer.open(bus, &self.nonces, Ready::at(at), stored, into).map(drop)
    }
}
