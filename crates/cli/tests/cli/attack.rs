//! `attack`.

use crate::{failure, json, text};

const THREE: [&str; 5] = ["attack", "--scheme", "xom,lhash,bonsai", "--trials", "8"];

#[test]
fn the_matrix_shows_misses_and_late_detection() {
    let json = json(&THREE);
    let rows = json["results"].as_array().unwrap();
    for row in rows {
        let counts = ["detected", "missed", "harmless"].map(|field| row[field].as_u64().unwrap());
        assert!(row["trials"] == 8 && counts.iter().sum::<u64>() == 8, "{row}");
    }
    let row = |scheme: &str, attack: &str| {
        rows.iter().find(|row| row["scheme"] == scheme && row["attack"] == attack).unwrap()
    };
    assert_eq!(row("xom", "spoof")["missed"], 0);
    assert_eq!(row("xom", "rollback")["missed"], 8);
    assert_eq!(row("bonsai", "replay")["detected"], 8);
    assert_eq!(row("bonsai", "replay")["max_delay"], 0);
    assert_eq!(row("lhash", "splice")["measured"], "at the check");
    assert!(row("lhash", "splice")["mean_delay"].as_f64() > Some(1.0));
}

#[test]
fn results_follow_the_seed_and_not_the_threads() {
    let with = |more: [&str; 2]| text(&[&THREE[..], &more, &["--output", "csv"]].concat());
    let one = with(["--jobs", "1"]);
    assert!(one.starts_with("scheme,attack,trials,detected,missed,harmless,"));
    assert_eq!(one, with(["--jobs", "3"]));
    assert_ne!(one, with(["--seed", "1"]));
}

#[test]
fn bad_arguments_are_named() {
    assert!(failure(&["attack", "--trials", "0"]).contains("--trials"));
    assert!(failure(&["attack", "--scheme", "bonzai"]).contains("`bonzai` is not one of"));
}
