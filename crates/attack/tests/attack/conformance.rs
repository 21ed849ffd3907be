use memward::backend::{Address, Adversary, Backend, Extent, OutOfBounds, Recorder};
use memward::{Ram, SparseRam};
use memward_attack::{Nonconformance, check_backend};

#[test]
fn the_built_in_backends_conform() {
    for size in [0, 1, 100, 5000] {
        check_backend(&mut Ram::new(size)).unwrap();
    }
    check_backend(&mut SparseRam::new(1 << 50)).unwrap();
    check_backend(&mut Recorder::new(Adversary::new(Ram::new(300)))).unwrap();
}

#[test]
fn each_quirk_is_found() {
    let check = |quirk| check_backend(&mut Quirky(Ram::new(3000), quirk)).unwrap_err();
    for quirk in [Quirk::Aliases, Quirk::ShortReads, Quirk::Spills, Quirk::SortsExtents] {
        assert!(matches!(check(quirk), Nonconformance::WrongData { .. }));
    }
    assert!(matches!(check(Quirk::IgnoresTheEnd), Nonconformance::Unbounded { .. }));
    assert!(matches!(check(Quirk::LosesTheLastByte), Nonconformance::Failed { .. }));
}

#[derive(Clone, Copy, PartialEq)]
enum Quirk {
    Aliases,
    ShortReads,
    Spills,
    SortsExtents,
    IgnoresTheEnd,
    LosesTheLastByte,
}

struct Quirky(Ram, Quirk);

impl Quirky {
    fn index(&self, address: u64) -> usize {
        (if self.1 == Quirk::Aliases { address % 2048 } else { address }) as usize
    }
}

impl Backend for Quirky {
    type Error = OutOfBounds;

    fn size(&self) -> u64 {
        self.0.size() + u64::from(self.1 == Quirk::LosesTheLastByte)
    }

    fn read(&mut self, at: Address, into: &mut [u8]) -> Result<(), OutOfBounds> {
        OutOfBounds::check(at, into.len(), self.0.size())?;
        let most = if self.1 == Quirk::ShortReads { 512 } else { usize::MAX };
        (at.0..).zip(into).take(most).for_each(|(at, byte)| *byte = self.0[self.index(at)]);
        Ok(())
    }

    fn write(&mut self, at: Address, bytes: &[u8]) -> Result<(), OutOfBounds> {
        if let Err(error) = OutOfBounds::check(at, bytes.len(), self.0.size()) {
            return if self.1 == Quirk::IgnoresTheEnd { Ok(()) } else { Err(error) };
        }
        let spill = (self.1 == Quirk::Spills && bytes.len() == 3).then_some(&0);
        for (at, &byte) in (at.0..self.0.size()).zip(bytes.iter().chain(spill)) {
            let index = self.index(at);
            self.0[index] = byte;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), OutOfBounds> {
        Ok(())
    }

    fn read_extents(&mut self, extents: &[Extent], mut into: &mut [u8]) -> Result<(), OutOfBounds> {
        let mut extents = extents.to_vec();
        if self.1 == Quirk::SortsExtents {
            extents.sort();
        }
        extents
            .iter()
            .try_for_each(|extent| self.read(extent.at, into.split_off_mut(..extent.len).unwrap()))
    }
}
