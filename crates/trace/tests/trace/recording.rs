use std::fs;

use memward_trace::{Format, Options, RecordingError, Summary, Trace, record_program};

#[test]
#[ignore = "needs Valgrind"]
fn a_program_is_traced_and_keeps_its_arguments_and_status() {
    let folder = tempfile::tempdir().unwrap();
    // Valgrind would expand %p in the name of its log.
    let out = folder.path().join("a %p.gz");
    let status = record_program(&out, "sh", ["-c", "(exit 1); exit $0", "7"]).unwrap();
    assert_eq!(status.code(), Some(7));
    let mut trace = Trace::open(&out, &Options::default()).unwrap();
    let summary = Summary::of(&mut trace).unwrap();
    assert_eq!(trace.format(), Some(Format::Lackey));
    assert!(summary.reads > 1000 && summary.instructions > Some(summary.reads));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_failed_recording_keeps_the_older_file_and_leaves_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("trace.xz");
    fs::write(&out, "older").unwrap();
    let error = record_program(&out, folder.path().join("absent"), [""; 0]).unwrap_err();
    assert!(matches!(error, RecordingError::NotStarted { .. } | RecordingError::ValgrindMissing));
    assert_eq!(fs::read(&out).unwrap(), b"older");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_place_that_cannot_be_written_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for out in [folder.path().to_owned(), folder.path().join("absent/trace.xz")] {
        let error = record_program(&out, "true", [""; 0]).unwrap_err();
        assert!(matches!(error, RecordingError::Write { path, .. } if path == out));
    }
}
