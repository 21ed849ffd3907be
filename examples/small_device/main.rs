//! Protects 16 MiB within 16 KiB of trusted heap, as firmware without `std` would.
//!
//! `firmware.rs` is the part for the device. This file plays the board: it supplies external memory
//! and entropy, counts what the allocator hands out, and counts round trips on the bus.
//!
//! Run it with `cargo run -p memward-examples --example small_device`.

extern crate alloc;

mod firmware;

use std::error::Error;
use std::sync::atomic::AtomicUsize;

use getrandom::SysRng;
use memward::backend::{Extent, OutOfBounds, SharedMemory};
use memward::rand_core::UnwrapErr;
use memward::{Address, Backend, Key};

use firmware::SIZE;

const ACCESSES: u64 = 20_000;

/// Not on the heap, which is the trusted side's alone.
static EXTERNAL: [AtomicUsize; (36 << 20) / size_of::<usize>()] =
    [const { AtomicUsize::new(0) }; _];

fn main() {
    println!("{} MiB in external memory", SIZE >> 20);
    within_budget("Memory", 16 << 10, scattered_accesses);
    within_budget("Store", 24 << 10, one_large_commit);
}

fn within_budget(name: &str, budget: u64, work: fn() -> Result<(), Box<dyn Error>>) {
    let peak = allocation_counter::measure(|| work().expect("an honest board")).bytes_max;
    println!("{name}: the heap peaks at {peak} bytes, of {budget} allowed");
    assert!(peak <= budget);
}

fn scattered_accesses() -> Result<(), Box<dyn Error>> {
    let mut memory = firmware::memory(Bus::new(), &mut UnwrapErr(SysRng))?;
    // An odd stride, so that no two accesses are to the same word.
    let offsets = || (0..ACCESSES).map(|i| i * 648_391 * 8 % SIZE);
    for is_write in [true, false] {
        let before = memory.stats().cache.misses;
        for offset in offsets() {
            let mut word = offset.to_le_bytes();
            if is_write {
                memory.write(offset, &word)?;
            } else {
                word.fill(0xff);
                memory.read(offset, &mut word)?;
                assert_eq!(word, offset.to_le_bytes());
            }
        }
        memory.flush()?;
        let misses = (memory.stats().cache.misses - before) as f64;
        let Bus { reads, writes, .. } = std::mem::replace(memory.backend_mut(), Bus::new());
        println!(
            "Memory: a random {} that misses takes {:.2} round trips to read and {:.2} to write",
            if is_write { "write" } else { "read" },
            reads as f64 / misses,
            writes as f64 / misses,
        );
    }
    Ok(())
}

fn one_large_commit() -> Result<(), Box<dyn Error>> {
    let mut entropy = UnwrapErr(SysRng);
    let key = Key::generate(&mut entropy)?;
    let mut store = firmware::store(Bus::new(), None, &key, &mut entropy)?;
    (0..SIZE).step_by(512).try_for_each(|offset| store.write(offset, &[0xab; 512]))?;
    store.commit()?;
    Ok(store.verify()?)
}

/// A link on which one command can read several ranges.
struct Bus {
    chip: SharedMemory<'static>,
    reads: u64,
    writes: u64,
}

impl Bus {
    fn new() -> Self {
        Self { chip: SharedMemory::new(&EXTERNAL), reads: 0, writes: 0 }
    }
}

impl Backend for Bus {
    type Error = OutOfBounds;

    fn size(&self) -> u64 {
        self.chip.size()
    }

    fn read(&mut self, at: Address, into: &mut [u8]) -> Result<(), OutOfBounds> {
        self.read_extents(&[Extent { at, len: into.len() }], into)
    }

    fn write(&mut self, at: Address, bytes: &[u8]) -> Result<(), OutOfBounds> {
        self.writes += 1;
        self.chip.write(at, bytes)
    }

    fn flush(&mut self) -> Result<(), OutOfBounds> {
        self.chip.flush()
    }

    fn read_extents(&mut self, extents: &[Extent], into: &mut [u8]) -> Result<(), OutOfBounds> {
        self.reads += 1;
        self.chip.read_extents(extents, into)
    }
}
