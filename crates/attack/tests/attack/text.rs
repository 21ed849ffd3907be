use memward::schemes;
use memward_attack::Script;

const GOLDEN: &str = include_str!("golden.script");

#[test]
fn the_golden_script_prints_as_it_was_written_and_runs() {
    let script: Script = GOLDEN.parse().unwrap();
    assert_eq!(script.to_string(), GOLDEN);
    let outcome = script.run(&schemes::PLAIN).unwrap();
    assert_eq!((outcome.wrong_reads, outcome.backend_failures), (4, 1));
}

#[test]
fn seeded_scripts_parse_back() {
    for script in (0..100).map(Script::seeded) {
        assert_eq!(format!("{script:?}").parse(), Ok(script));
    }
}

#[test]
fn line_ends_marks_indents_and_comments_do_not_matter() {
    let saved = format!("\u{feff}# found today\r\n{}", GOLDEN.replace('\n', " # note\r\n\r\n\t"));
    assert_eq!(saved.parse::<Script>().unwrap(), GOLDEN.parse().unwrap());
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (text, message) in [
        ("", "line 1: a script starts with `script 1`"),
        ("\nscript 2", "line 2: a script starts with `script 1`"),
        ("script 1\nreed 0 1", "line 2: `reed` is no parameter, operation or attack"),
        ("script 1\n\nread 0", "line 3: an argument is missing"),
        ("script 1\nflush 1", "line 2: `1` is one argument too many"),
        ("script 1\nwrite 0 1 256", "line 2: `256`: number too large to fit in target type"),
        ("script 1\nsize 99999999", "line 2: 99999999 is more than 16777216"),
    ] {
        assert_eq!(text.parse::<Script>().unwrap_err().to_string(), message);
    }
}

#[test]
fn an_impossible_geometry_is_relaxed_or_reported() {
    for key in ["size", "line", "cache", "ways", "batch"] {
        for value in [0, 1, 100, 16 << 20] {
            let script: Script = format!("script 1\n{key} {value}\nread 0 1").parse().unwrap();
            if let Err(failure) = script.run(&schemes::PLAIN) {
                assert!(script.config(&schemes::PLAIN).is_err(), "{failure}");
            }
        }
    }
}
