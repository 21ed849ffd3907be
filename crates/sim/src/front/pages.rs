//! Where a trace's addresses lie in the protected memory.

use chacha20::ChaCha8Rng;
use hashbrown::HashMap;
use rand_core::{Rng, SeedableRng};

use crate::machine::Mapping;

/// Gives each page of a trace a frame of memory when it is first touched.
#[derive(Debug)]
pub(super) struct Pages {
    shift: u32,
    frames: u64,
    table: HashMap<u64, u64>,
    /// Present if frames are drawn at random.
    shuffle: Option<Shuffle>,
}

/// A Fisher-Yates shuffle of the frames that stores only those it has moved.
#[derive(Debug)]
struct Shuffle {
    rng: ChaCha8Rng,
    moved: HashMap<u64, u64>,
}

impl Pages {
    pub(super) fn new(mapping: Mapping, memory: u64, seed: u64) -> Self {
        let (shift, shuffle) = match mapping {
            Mapping::Regions => (21, None),
            Mapping::Random => {
                let mut rng = ChaCha8Rng::seed_from_u64(seed);
                // Workloads and keys draw from the same seed.
                rng.set_stream(1);
                (12, Some(Shuffle { rng, moved: HashMap::new() }))
            }
        };
        Self { shift, frames: memory >> shift, table: HashMap::new(), shuffle }
    }

    /// The bytes that are placed at a time.
    pub(super) fn page_size(&self) -> u64 {
        1 << self.shift
    }

    /// The offset of `address` in memory, unless that is full.
    #[inline]
    pub(super) fn translate(&mut self, address: u64) -> Option<u64> {
        let page = address >> self.shift;
        let frame = self.table.get(&page).copied().or_else(|| self.place(page))?;
        Some(frame << self.shift | address & (self.page_size() - 1))
    }

    #[cold]
    fn place(&mut self, page: u64) -> Option<u64> {
        let next = Some(self.table.len() as u64).filter(|&used| used < self.frames)?;
        let frame = self.shuffle.as_mut().map_or(next, |shuffle| shuffle.draw(next, self.frames));
        self.table.insert(page, frame);
        Some(frame)
    }
}

impl Shuffle {
    /// The frame at place `next`, once the places before it have been drawn.
    fn draw(&mut self, next: u64, frames: u64) -> u64 {
        let place = next + self.rng.next_u64() % (frames - next);
        let displaced = self.moved.remove(&next).unwrap_or(next);
        match place == next {
            true => displaced,
            false => self.moved.insert(place, displaced).unwrap_or(place),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regions_go_in_the_order_of_first_touch() {
        let mut pages = Pages::new(Mapping::Regions, 4 << 20, 0);
        assert_eq!(pages.translate(0x7fff_0012_3456), Some(0x12_3456));
        assert_eq!(pages.translate(0x40_0001), Some(0x20_0001));
        assert_eq!(pages.translate(0x7fff_0000_0000), Some(0));
        assert_eq!(pages.translate(0), None);
    }

    #[test]
    fn random_placement_fills_every_frame_once() {
        let mut pages = Pages::new(Mapping::Random, 2 << 20, 0);
        let mut frames: Vec<_> =
            (0..512).map(|page| pages.translate(page << 12).unwrap()).collect();
        assert!(!frames.is_sorted());
        frames.sort_unstable();
        assert!(frames.into_iter().eq((0..512).map(|frame| frame << 12)));
        assert_eq!(pages.translate(512 << 12), None);
    }
}
