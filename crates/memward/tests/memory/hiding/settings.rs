//! Sizes, settings and the stored format.

use memward::{Ram, SparseRam};

use super::*;

#[test]
fn every_variant_behaves_as_an_array_of_bytes() {
    let wide = cryptopage().set("hide.chunk", 512 * LINE as u64);
    let odd = cryptopage().set("hide.tlb", 7).set("cryptopage.node_cache", 100);
    for config in variants().into_iter().chain([wide, odd]) {
        let (mut memory, mut model) = (memory(&config, 1, Ram::new), vec![0; SIZE as usize]);
        for seed in 0..2 {
            accesses(seed, 100).for_each(|access| access.apply(&mut memory, &mut model).unwrap());
            memory.verify().unwrap();
        }
        let mut all = vec![0; SIZE as usize];
        memory.read(0, &mut all).unwrap();
        assert_eq!(all, model);
    }
}

#[test]
fn a_first_read_costs_what_any_read_costs() {
    for config in [hide(), cryptopage()] {
        let mut memory = memory(&config, 2, Ram::new);
        memory.read(CHUNK, &mut [0]).unwrap();
        let first = memory.stats();
        memory.clear_caches().unwrap();
        let before = memory.stats();
        memory.read(CHUNK, &mut [0]).unwrap();
        assert_eq!(memory.stats().since(&before), first);
        assert_eq!(first.events, [("permutations", 0)]);
    }
}

#[test]
fn a_terabyte_costs_only_the_pages_in_use() {
    for scheme in [&schemes::HIDE, &schemes::CRYPTOPAGE] {
        let config = Config::new(1 << 40).scheme(scheme);
        let mut memory = memory(&config, 3, SparseRam::new);
        assert_eq!(memory.backend().resident_size(), 0);
        for offset in [0, 1 << 39, (1 << 40) - 4] {
            memory.write(offset, b"here").unwrap();
        }
        memory.verify().unwrap();
        let moved: u64 = memory.stats().traffic.iter().map(|(_, traffic)| traffic.read).sum();
        assert!(moved < 128 << 10 && memory.backend().resident_size() < 512 << 10);
        assert!(config.trusted_len().unwrap() < 1 << 20);
    }
}

#[test]
fn tags_take_half_the_space_again_on_the_paper_s_machine() {
    let config = Config::new(1 << 20).scheme(&schemes::CRYPTOPAGE).line(32);
    for (lines, share) in [(1, 2), (2, 4), (4, 8)] {
        let tags = region(&config.clone().set("cryptopage.lines_per_mac", lines), Kind::TAG);
        assert_eq!(tags.count() * tags.item_len() as u64, (1 << 20) / share);
    }
}

#[test]
fn trusted_memory_follows_the_settings() {
    let len = |key, value: u64| cryptopage().set(key, value).trusted_len().unwrap();
    let record = region(&hide(), Kind::PAGE_RECORD).item_len();
    assert!(len("hide.tlb", 100) >= len("hide.tlb", 0) + 100 * record);
    assert!(len("cryptopage.node_cache", 100) >= len("cryptopage.node_cache", 0) + 200 * record);
    assert!(len("hide.chunk", 1 << 20) >= 3 << 20);
}

#[test]
fn impossible_geometries_are_refused_by_name() {
    let huge = || cryptopage().set("hide.chunk", 1 << 20);
    for (config, key) in [
        (cryptopage().set("hide.chunk", 1000), "hide.chunk"),
        (cryptopage().line(512), "hide.chunk"),
        (cryptopage().line(128).set("cryptopage.lines_per_mac", 4), "hide.chunk"),
        (cryptopage().set("cryptopage.lines_per_mac", 3), "cryptopage.lines_per_mac"),
        (cryptopage().set("cryptopage.node_cache", 100_001), "cryptopage.node_cache"),
        (huge().set("cryptopage.node_cache", 1 << 14), "cryptopage.node_cache"),
        (huge().set("hide.tlb", 1 << 15), "hide.tlb"),
    ] {
        let error = config.backend_len().unwrap_err();
        assert!(error.key == key && error.reason.starts_with("cryptopage needs"), "{error}");
    }
}

#[test]
fn the_stored_formats_are_those_of_version_1() {
    let golden: [&[u8]; 2] = [include_bytes!("hide-1.bin"), include_bytes!("cryptopage-1.bin")];
    for (config, golden) in [hide(), cryptopage()].into_iter().zip(golden) {
        let mut memory = memory(&config, 4, Ram::new);
        memory.write(CHUNK + 20, b"attack at dawn").unwrap();
        memory.flush().unwrap();
        assert!(memory.backend()[..] == *golden, "{}", memory.scheme().name());
    }
}
