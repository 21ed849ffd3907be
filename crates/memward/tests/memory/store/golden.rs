//! A store in the first format, which every later release must read and write on.

use super::*;

/// The anchor, then each block of the backend that is not zeros, after its address.
const GOLDEN: &[u8] = include_bytes!("version-1.golden");

#[test]
fn the_first_format_opens() {
    let shape = Shape::new(100_000_001).max_size(1 << 27).line(64);
    assert_eq!(shape.backend_len().unwrap(), 340_910_080);
    let (anchor, blocks) = GOLDEN.split_first_chunk().unwrap();
    let mut disk = SparseRam::new(shape.backend_len().unwrap());
    for entry in blocks.chunks(8 + 4096) {
        let (address, block) = entry.split_first_chunk().unwrap();
        disk.write(Address(u64::from_le_bytes(*address)), block).unwrap();
    }

    let mut store = Store::open(disk, Some(*anchor), &key()).unwrap();
    assert_eq!((store.size(), store.max_size()), (100_000_001, 1 << 27));
    store.verify().unwrap();
    assert_eq!(read(&mut store, 59, 16), b"\0attack at dusk\0");
    assert_eq!(read(&mut store, 99_999_998, 3), b"end");
    put(&mut store, 70, b"noon");
    assert_eq!(read(&mut reopen(store), 60, 14), b"attack at noon");
}
