//! The trace readers under any bytes.

use std::io::{Cursor, Read};

use memward_trace::{Format, Kind, Options, Record, Trace};

/// A few compressed bytes can stand for any number of records.
const MAX_RECORDS: usize = 1 << 16;

/// The first byte picks a format or detection, the second whether bad lines are skipped, and the
/// rest is the file. Whatever parses gives the same records when it arrives in small pieces.
pub(crate) fn fuzz(input: &[u8]) {
    let [format, skip, file @ ..] = input else { return };
    let mut options = Options::default();
    options.format = Format::ALL.get(usize::from(format % 32)).copied();
    options.skip_bad_lines = skip % 2 == 1;

    let Some(records) = read(Cursor::new(file.to_vec()), &options) else { return };
    for record in &records {
        assert!(record.address.0.checked_add(record.size.into()).is_some(), "{record:?}");
        assert!(record.size > 0 || matches!(record.kind, Kind::CopyBack | Kind::Invalidate));
    }
    assert_eq!(read(Trickle(Cursor::new(file.to_vec())), &options), Some(records));
}

fn read(file: impl Read + Send + 'static, options: &Options) -> Option<Vec<Record>> {
    let explained = |error| assert!(format!("{error}").contains("input"));
    let mut trace = Trace::from_reader("input", file, options).map_err(explained).ok()?;
    let (mut records, mut batch) = (Vec::new(), Vec::new());
    while trace.fill(&mut batch).map_err(explained).ok()? {
        records.append(&mut batch);
        if records.len() > MAX_RECORDS {
            return None;
        }
    }
    Some(records)
}

/// A reader that gives a few bytes at a time, as a pipe may.
struct Trickle<R>(R);

impl<R: Read> Read for Trickle<R> {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        self.0.by_ref().take(3).read(into)
    }
}
