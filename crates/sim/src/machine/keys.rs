//! The settings of the hardware. Their defaults are those of the machine `modern`.

use memward::scheme::Setting;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// The longest that any one step may take, in cycles.
const SLOWEST: u64 = 30_000;

/// The settings of one cache level.
pub(super) struct Level {
    pub(super) size: Setting,
    pub(super) ways: Setting,
    pub(super) line: Setting,
    pub(super) policy: Setting,
}

/// The settings of one TLB.
pub(super) struct Tlb {
    pub(super) entries: Setting,
    pub(super) ways: Setting,
}

macro_rules! level {
    ($name:literal, $size:expr, $ways:expr, $range:expr, $help:literal) => {
        Level {
            size: Setting::bytes(concat!($name, ".size"), $size, $range, $help),
            ways: Setting::number(concat!($name, ".ways"), $ways, 1..=16_384, "Lines in a set"),
            line: Setting::bytes(concat!($name, ".line"), 64, 16..=4096, "Line: a power of two"),
            policy: Setting::choice(concat!($name, ".policy"), &["lru", "fifo"], "Replacement"),
        }
    };
}

macro_rules! tlb {
    ($name:literal, $entries:expr, $help:literal) => {
        Tlb {
            entries: Setting::number(concat!($name, ".entries"), $entries, 0..=1 << 20, $help),
            ways: Setting::number(concat!($name, ".ways"), 4, 1..=16_384, "Entries in a set"),
        }
    };
}

pub(super) static WIDTH: Setting =
    Setting::number("core.width", 4, 1..=64, "Instructions started in a cycle");
pub(super) static WINDOW: Setting = Setting::number(
    "core.window",
    192,
    1..=65_536,
    "Instructions in flight; 1 is an in-order core",
);
pub(super) static MISSES: Setting =
    Setting::number("core.misses", 16, 1..=4096, "Accesses that may wait for memory at once");
pub(super) static SPECULATE: Setting =
    Setting::flag("core.speculate", false, "Use a line while it is still being verified");
pub(super) static INSTRUCTIONS_PER_ACCESS: Setting = Setting::number(
    "core.instructions_per_access",
    3,
    1..=1_000_000,
    "Instructions assumed for each record of a trace that counts none",
);

pub(super) static L1I: Level =
    level!("l1i", 32 * KIB, 8, 0..=64 * MIB, "First-level instruction cache; 0 for none");
pub(super) static L1D: Level =
    level!("l1d", 32 * KIB, 8, 0..=64 * MIB, "First-level data cache; 0 for none");
pub(super) static L2: Level =
    level!("l2", MIB, 8, 16..=GIB, "Second-level cache, the trusted one unless there is an L3");
pub(super) static L2_LATENCY: Setting =
    Setting::number("l2.latency", 14, 0..=SLOWEST, "Cycles to look in the L2");
pub(super) static L3: Level = level!("l3", 0, 16, 0..=GIB, "Third-level cache; 0 for none");
pub(super) static L3_LATENCY: Setting =
    Setting::number("l3.latency", 30, 0..=SLOWEST, "Further cycles to look in the L3");

pub(super) static ITLB: Tlb = tlb!("itlb", 128, "Pages in the instruction TLB; 0 never misses");
pub(super) static DTLB: Tlb = tlb!("dtlb", 1024, "Pages in the data TLB; 0 never misses");
pub(super) static PAGE: Setting =
    Setting::bytes("tlb.page", 4 * KIB, 4 * KIB..=GIB, "What a TLB entry covers: a power of two");
pub(super) static TLB_LATENCY: Setting =
    Setting::number("tlb.latency", 30, 0..=SLOWEST, "Cycles that a TLB miss adds");

pub(super) static MEMORY: Setting =
    Setting::bytes("memory.size", 16 * GIB, 2 * MIB..=1 << 50, "Protected memory");
pub(super) static MAPPING: Setting = Setting::choice(
    "memory.mapping",
    &["regions", "random"],
    "Place 2 MiB regions in the order of first touch, or 4 KiB pages at random",
);

pub(super) static BUS_WIDTH: Setting =
    Setting::bytes("bus.width", 16, 1..=4096, "Bytes in a beat: a power of two");
pub(super) static BUS_LATENCY: Setting =
    Setting::number("bus.latency", 200, 1..=SLOWEST, "Cycles from a request to its first beat");
pub(super) static BUS_BEAT: Setting =
    Setting::number("bus.beat", 2, 1..=SLOWEST, "Cycles for which a beat holds the bus");
pub(super) static BUS_BURST: Setting =
    Setting::bytes("bus.burst", 64, 1..=4096, "Shortest transfer, except of an inline tag");
pub(super) static BUS_QUEUE: Setting =
    Setting::number("bus.queue", 32, 0..=4096, "Unfinished background jobs before the core stalls");

pub(super) static AES_LATENCY: Setting =
    Setting::number("aes.latency", 24, 0..=SLOWEST, "Cycles to encrypt a 16-byte block");
pub(super) static AES_INTERVAL: Setting =
    Setting::number("aes.interval", 1, 1..=SLOWEST, "Cycles from one block to the next");
pub(super) static XOR_LATENCY: Setting =
    Setting::number("aes.xor", 1, 0..=SLOWEST, "Cycles to combine a line with its pad");
pub(super) static HASH_LATENCY: Setting =
    Setting::number("hash.latency", 80, 0..=SLOWEST, "Cycles to hash a message");
pub(super) static HASH_INTERVAL: Setting =
    Setting::number("hash.interval", 4, 1..=SLOWEST, "Cycles to take in 64 bytes");

/// Each setting, from the core outwards.
pub(super) fn all() -> Vec<&'static Setting> {
    let level = |level: &'static Level| [&level.size, &level.ways, &level.line, &level.policy];
    [
        &[&WIDTH, &WINDOW, &MISSES, &SPECULATE, &INSTRUCTIONS_PER_ACCESS][..],
        &level(&L1I),
        &level(&L1D),
        &level(&L2),
        &[&L2_LATENCY],
        &level(&L3),
        &[&L3_LATENCY],
        &[&ITLB.entries, &ITLB.ways, &DTLB.entries, &DTLB.ways, &PAGE, &TLB_LATENCY],
        &[&MEMORY, &MAPPING],
        &[&BUS_WIDTH, &BUS_LATENCY, &BUS_BEAT, &BUS_BURST, &BUS_QUEUE],
        &[&AES_LATENCY, &AES_INTERVAL, &XOR_LATENCY, &HASH_LATENCY, &HASH_INTERVAL],
    ]
    .concat()
}
