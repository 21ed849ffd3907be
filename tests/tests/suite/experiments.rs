//! The experiment files that ship in `examples/experiments`.

use std::fs;
use std::path::Path;

use memward::Registry;
use memward_sim::sweep::{Overrides, Results, Shard, Sweep};

const FOLDER: &str = "../examples/experiments";

#[test]
fn each_is_valid_as_shipped() {
    let files: Vec<_> = fs::read_dir(FOLDER).unwrap().map(|file| file.unwrap().path()).collect();
    assert!(files.len() >= 9);
    for file in files {
        let sweep = Sweep::load(&file, &Overrides::default(), &Registry::builtin()).unwrap();
        assert_eq!(sweep.warnings(), [""; 0], "{}", file.display());
    }
}

#[test]
fn cryptopages_basic_design_is_slower_than_its_advanced_one() {
    let (out, mut overrides) = (tempfile::tempdir().unwrap(), Overrides::default());
    overrides.limit = Some(5000);
    let file = Path::new(FOLDER).join("cryptopage-7a.toml");
    let sweep = Sweep::load(file, &overrides, &Registry::builtin()).unwrap();
    assert_eq!(sweep.run(&out, Shard::WHOLE, |_| {}).unwrap().finished, 9);

    let results = Results::load(&[&out]).unwrap();
    assert_eq!(results.schemes(), ["hide", "basic", "advanced"]);
    let means: Vec<_> = results.grids()[0].rows.iter().map(|row| row.mean.unwrap()).collect();
    assert!(means[1] > means[2] && means[2] > 1.0, "{means:?}");
}
