//! `list`, `machine` and `completions`.

use std::fs;

use crate::{json, text};

#[test]
fn each_topic_is_listed_with_meanings() {
    for (topic, member) in [
        ("schemes", "otp+lhash"),
        ("machines", "micro36"),
        ("formats", "champsim"),
        ("workloads", "workload:chase"),
        ("parameters", "footprint"),
        ("settings", "otp.stamp_bits"),
    ] {
        assert!(text(&["list", topic]).contains(member));
        let json = json(&["list", topic]);
        assert!(json[topic].as_array().unwrap().iter().all(|row| row["meaning"] != ""));
    }
}

#[test]
fn a_printed_machine_behaves_as_the_one_it_came_from() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("copy.toml");
    for changes in [&[][..], &["--set", "aes.latency=50"]] {
        fs::write(&path, text(&[&["machine", "xomos"], changes].concat())).unwrap();
        let original = json(&[&["explain", "--machine", "xomos"], changes].concat());
        assert_eq!(json(&["explain", "--machine", path.to_str().unwrap()]), original);
    }
}

#[test]
fn completions_know_the_flags() {
    assert!(text(&["completions", "bash"]).contains("--trace-format"));
}
