use std::fs;
use std::io::{self, Cursor, Read};

use memward_trace::{ErrorKind, Format, Options, Summary, Trace};

use crate::{accesses, assert_refused, named, open, read};

/// Gives a few bytes at a time, and is interrupted in between, as a slow pipe may be.
struct Trickle<R>(R, bool);

impl<R: Read> Read for Trickle<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1 = !self.1;
        if self.1 {
            Err(io::ErrorKind::Interrupted.into())
        } else {
            self.0.by_ref().take(2).read(buffer)
        }
    }
}

#[test]
fn short_reads_lose_nothing() {
    let text = "\u{feff}r 1000 8\nw 2000 4\n";
    for file in [text.into(), zstd::encode_all(text.as_bytes(), 1).unwrap()] {
        let pipe = Trickle(Cursor::new(file), false);
        let mut trace = Trace::from_reader("pipe", pipe, &Options::default()).unwrap();
        assert_eq!(accesses(&mut trace), read(text).1);
    }
}

#[test]
fn lines_are_counted_wherever_a_block_ends() {
    for padding in 0..8 {
        let text = format!("{}{}oops\r\n", " ".repeat(padding), "r 10 8\r\n".repeat(9000));
        let mut trace = open(text, &Options::default()).unwrap();
        let (mut batch, mut delivered) = (Vec::new(), 0);
        let error = loop {
            match trace.fill(&mut batch) {
                Ok(more) => assert!(more),
                Err(error) => break error,
            }
            delivered += batch.len();
        };
        assert_eq!(delivered, 9000);
        assert!(matches!(error.kind, ErrorKind::Line { line: 9001, .. }), "{error}");
        assert!(!trace.fill(&mut batch).unwrap());
    }
}

#[test]
fn a_line_may_be_a_mebibyte_long_and_no_more() {
    let line = |length: usize| format!("r 10 8\nr 20 8 {}\nr 30 8\n", "x".repeat(length - 7));
    assert_eq!(read(line(1 << 20)).1.len(), 3);
    assert_refused(line((1 << 20) + 1), &Options::default(), &["line 2", "1 MiB"]);
    let endless = Trace::from_reader("endless", io::repeat(b'1'), &named(Format::Din));
    assert!(endless.unwrap_err().to_string().contains("1 MiB"));
}

#[test]
fn progress_counts_the_bytes_of_a_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "r 1000 8\n".repeat(50_000)).unwrap();
    let mut trace = Trace::open(&file, &Options::default()).unwrap();
    assert!((0.01..0.5).contains(&trace.fraction_read().unwrap()));
    accesses(&mut trace);
    assert_eq!(trace.fraction_read(), Some(1.0));
}

#[test]
fn a_missing_file_is_named() {
    let error = Trace::open("no/such.trace", &Options::default()).unwrap_err();
    assert!(error.to_string().starts_with("no/such.trace: "));
    assert!(matches!(error.kind, ErrorKind::Io(io) if io.kind() == io::ErrorKind::NotFound));
}

#[test]
fn a_summary_counts_each_line_touched_once() {
    let text = "i 0 4\nr ffe 4\nr 10000 8\nr 0 1\nw 1000 40\nc 9000 40\n";
    let summary = Summary::of(&mut open(text, &Options::default()).unwrap()).unwrap();
    assert_eq!((summary.reads, summary.writes, summary.fetches), (3, 1, 1));
    assert_eq!((summary.instructions, summary.write_fraction()), (Some(1), Some(0.25)));
    assert_eq!((summary.footprint_bytes, summary.pages), (4 * 64, 3));

    let summary = Summary::of(&mut open("0x40 IFETCH 1", &Options::default()).unwrap()).unwrap();
    assert_eq!((summary.instructions, summary.write_fraction()), (None, None));
}
