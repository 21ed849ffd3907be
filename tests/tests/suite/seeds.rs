//! Replays the fuzzer's committed seeds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, panic};

use memward_tests::TARGETS;

fn files(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fuzz").join(folder);
    let entries = fs::read_dir(&folder).unwrap_or_else(|error| panic!("{folder:?}: {error}"));
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn every_seed_passes() {
    for (name, target) in TARGETS {
        for seed in files(&format!("seeds/{name}")) {
            let input = fs::read(&seed).unwrap();
            assert!(panic::catch_unwind(|| target(&input)).is_ok(), "{seed:?}");
        }
    }
}

#[test]
fn the_fuzzer_has_the_same_targets() {
    let listed: BTreeSet<_> = TARGETS.iter().map(|(name, _)| name.to_string()).collect();
    for folder in ["fuzz_targets", "seeds"] {
        let name = |path: &PathBuf| path.file_stem().unwrap().to_string_lossy().into_owned();
        assert_eq!(files(folder).iter().map(name).collect::<BTreeSet<_>>(), listed, "{folder}");
    }
}
