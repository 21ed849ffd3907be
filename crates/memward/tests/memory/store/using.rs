//! A store on an honest backend.

use std::io;

use memward::backend::{Direction, FileBackend, Recorder, SharedMemory};
use memward::store::{FileAnchor, Scrub, StoreError};
use memward::{Aes, Error, Memory};

use super::*;

#[test]
fn every_line_size_keeps_any_bytes_across_opens() {
    let bytes: Vec<u8> = (0..20_001u32).map(|i| (i % 251) as u8).collect();
    for (line, aes) in [(16, Aes::Bits128), (64, Aes::Bits256), (4096, Aes::Bits128)] {
        let mut store = sparse(&Shape::new(100_003).line(line).aes(aes));
        put(&mut store, 80_002, &bytes);
        let mut store = reopen(store);
        put(&mut store, 79_000, &bytes[..1003]);
        store.write(80_000, b"never committed").unwrap();

        let mut store = reopen(store);
        assert_eq!(read(&mut store, 78_999, 21_004), [&[0], &bytes[..1003], &bytes[1..]].concat());
        let (mut first, mut last) = ([9; 2], [9; 1]);
        store.read_many(&mut [(100_002, &mut last), (79_000, &mut first)]).unwrap();
        assert_eq!((first, last), ([0, 1], [bytes[20_000]]));
        store.verify().unwrap();
    }
}

#[test]
fn a_commit_far_larger_than_the_caches_is_whole() {
    let shape = Shape::new(1 << 40).line(64);
    let options = Options::new().cache(0).counter_cache(0).map_cache(0);
    let (disk, anchor) = sparse(&shape).into_parts();
    let mut store = Store::open_with(disk, anchor, &key(), &options).unwrap();
    let offsets = || (0..100).map(|i: u64| i * (10 << 30) + i);
    offsets().for_each(|offset| store.write(offset, &offset.to_le_bytes()).unwrap());
    store.commit().unwrap();
    offsets().for_each(|offset| store.write(offset, b"dropped.").unwrap());

    let mut store = reopen(store);
    offsets().for_each(|offset| assert_eq!(read(&mut store, offset, 8), offset.to_le_bytes()));
}

#[test]
fn growth_is_kept_by_a_commit_and_ends_at_the_maximum() {
    let mut store = sparse(&Shape::new(0).max_size(100));
    assert!(matches!(store.write(0, b"x"), Err(Error::OutOfRange { size: 0, .. })));
    store.grow(10).unwrap();
    let mut store = reopen(store);
    assert_eq!(store.size(), 0);

    assert!(matches!(store.grow(101), Err(StoreError::TooLarge { max_size: 100, .. })));
    store.grow(90).unwrap();
    store.grow(5).unwrap();
    store.commit().unwrap();
    let mut store = reopen(store);
    assert_eq!((store.size(), store.max_size()), (90, 100));
    assert_eq!(read(&mut store, 0, 90), [0; 90]);
    assert!(store.read(90, &mut [0]).is_err() && store.read_many(&mut [(90, &mut [0])]).is_err());
}

#[test]
fn data_is_written_once() {
    let shape = Shape::new(1 << 20);
    let disk = Recorder::new(SparseRam::new(shape.backend_len().unwrap()));
    let mut store = over(disk, None, &shape);
    for _ in 0..2 {
        store = reopen(store);
        store.backend_mut().take_records();
        put(&mut store, 0, &[1; 1 << 20]);
        let records = store.backend().records().iter();
        let writes = records.filter(|record| record.direction == Direction::Write);
        let written: usize = writes.map(|record| record.bytes.len()).sum();
        assert!(written < (1 << 20) + (32 << 10), "{written}");
    }
}

/// A sparse file on a disk with room for so many bytes of it.
struct Disk(SparseRam, u64);

impl Backend for Disk {
    type Error = io::Error;

    fn size(&self) -> u64 {
        self.0.size()
    }

    fn read(&mut self, at: Address, into: &mut [u8]) -> io::Result<()> {
        self.0.read(at, into).map_err(io::Error::other)
    }

    fn write(&mut self, at: Address, bytes: &[u8]) -> io::Result<()> {
        for (at, block) in (at.0..).step_by(4096).zip(bytes.chunks(4096)) {
            let mut grown = self.0.clone();
            grown.write(Address(at), block).map_err(io::Error::other)?;
            if grown.resident_size() > self.1 {
                return Err(io::ErrorKind::StorageFull.into());
            }
            self.0 = grown;
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_disk_that_fills_up_at_any_block_loses_nothing_committed() {
    let (old, new) = ([1; 40_000], [2; 50_000]);
    let mut store = sparse(&Shape::new(1 << 30).line(512));
    put(&mut store, 0, &old);
    let (disk, anchor) = store.into_parts();
    for room in (disk.resident_size()..).step_by(4096) {
        let mut store = Store::open(Disk(disk.clone(), room), anchor, &key()).unwrap();
        match store.write(0, &new).map_err(StoreError::from).and_then(|()| store.commit()) {
            Ok(()) => return assert!(room > disk.resident_size() + 50_000),
            Err(error) => assert_eq!(io::Error::from(error).kind(), io::ErrorKind::StorageFull),
        }
        let mut store = reopen(store);
        assert_eq!(read(&mut store, 0, 50_000), [&old[..], &[0; 10_000]].concat());
        store.backend_mut().1 = u64::MAX;
        put(&mut store, 0, &new);
        assert_eq!(read(&mut reopen(store), 0, 50_000), new);
    }
}

#[test]
fn handles_are_send() {
    fn is_send<T: Send>() {}
    is_send::<Store<FileBackend, FileAnchor>>();
    is_send::<Scrub<FileBackend>>();
    is_send::<memward::io::Cursor<Memory<SharedMemory>>>();
}
