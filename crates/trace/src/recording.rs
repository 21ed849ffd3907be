//! Records a program's trace with Valgrind's Lackey.

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;
use std::{fs, panic, thread};

use tempfile::NamedTempFile;

use crate::compression::compress;

/// Runs `program` under Valgrind's Lackey, saves its trace at `out`, and returns its exit status.
///
/// The program keeps this process's standard input, output and error. Its child processes are not
/// traced. The file is compressed as its extension asks (`.gz`, `.xz`, `.bz2`), or else with zstd.
/// It appears under its name, replacing any older file, only once it is whole. Recording needs
/// Linux.
///
/// # Errors
/// If Valgrind is missing or cannot start the program, or if the file cannot be written. A program
/// that fails is no error: its trace is saved.
pub fn record_program(
    out: impl AsRef<Path>,
    program: impl AsRef<OsStr>,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Result<ExitStatus, RecordingError> {
    let out = out.as_ref();
    let cannot_write = |cause| RecordingError::Write { path: out.to_owned(), cause };
    let partial = partial_file(out).map_err(cannot_write)?;

    let (log, mut log_writer) = io::pipe().map_err(RecordingError::Valgrind)?;
    let mut valgrind = Command::new("valgrind");
    valgrind.args(LACKEY).arg(log_option(&log_writer).map_err(RecordingError::Valgrind)?);
    valgrind.arg("--").arg(&program).args(arguments);

    let (status, length) = thread::scope(|scope| {
        let saving = scope.spawn(|| save(log, &partial, out));
        let status = valgrind.status();
        // Failing means that the reader is gone, and it reports why.
        let _ = log_writer.write_all(&[END_OF_LOG]);
        drop(log_writer);
        (status, saving.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    });
    let status = status.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => RecordingError::ValgrindMissing,
        _ => RecordingError::Valgrind(error),
    })?;
    if length.map_err(cannot_write)? == 0 {
        return Err(RecordingError::NotStarted { program: program.as_ref().to_owned(), status });
    }
    partial.persist(out).map_err(|failure| cannot_write(failure.error))?;
    Ok(status)
}

/// Why no trace was recorded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RecordingError {
    /// `valgrind` is not on the `PATH`.
    #[error(
        "recording needs Valgrind, which is not on the PATH; install it with `apt install \
         valgrind`, `dnf install valgrind` or `pacman -S valgrind`"
    )]
    ValgrindMissing,
    /// Valgrind could not be run.
    #[error("cannot run Valgrind: {0}")]
    Valgrind(io::Error),
    /// Valgrind traced nothing. It has said why on standard error.
    #[error("Valgrind could not start {} ({status}), so no trace was saved", program.display())]
    #[non_exhaustive]
    NotStarted {
        /// The program.
        program: OsString,
        /// Valgrind's exit status.
        status: ExitStatus,
    },
    /// The trace could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    #[non_exhaustive]
    Write {
        /// Where it was to go.
        path: PathBuf,
        /// Why it could not.
        cause: io::Error,
    },
}

const LACKEY: [&str; 7] = [
    // Without this, a user's .valgrindrc could name another tool's options or another log.
    "--command-line-only=yes",
    "--tool=lackey",
    "--trace-mem=yes",
    "--basic-counts=no",
    "--child-silent-after-fork=yes",
    "--vgdb=no",
    "--quiet",
];

/// Follows Valgrind's last line. The pipe itself stays open while any child of the program lives.
const END_OF_LOG: u8 = 0;

/// Names the pipe through /proc, since `Command` passes on only the standard three descriptors.
#[cfg(target_os = "linux")]
fn log_option(pipe: &PipeWriter) -> io::Result<String> {
    use std::os::fd::AsRawFd;

    let process = fs::canonicalize("/proc/self")?;
    Ok(format!("--log-file={}/fd/{}", process.display(), pipe.as_raw_fd()))
}

#[cfg(not(target_os = "linux"))]
fn log_option(_: &PipeWriter) -> io::Result<String> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "recording needs Linux"))
}

/// A file beside `out` that can be renamed to it, and is deleted if it is not.
fn partial_file(out: &Path) -> io::Result<NamedTempFile> {
    let replaceable = fs::metadata(out).map_or(true, |metadata| metadata.is_file());
    let (Some(folder), Some(name), true) = (out.parent(), out.file_name(), replaceable) else {
        return Err(io::Error::other("it is not a regular file"));
    };
    // Opened as any file is, it gets the user's usual permissions.
    let create = |path: &Path| fs::File::create_new(path);
    tempfile::Builder::new().prefix(name).suffix(".partial").make_in(folder, create)
}

fn save(log: PipeReader, partial: &NamedTempFile, out: &Path) -> io::Result<u64> {
    let mut log = Log { pipe: log, ended: false };
    let saved = compress(&mut log, partial.as_file(), out);
    // If the disk is full, the program must still run to its end and not die of a broken pipe.
    io::copy(&mut log, &mut io::sink())?;
    let length = saved?;
    partial.as_file().sync_all()?;
    Ok(length)
}

/// What Valgrind writes, up to [`END_OF_LOG`].
struct Log {
    pipe: PipeReader,
    ended: bool,
}

impl Read for Log {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ended {
            return Ok(0);
        }
        let length = self.pipe.read(buffer)?;
        let end = memchr::memchr(END_OF_LOG, &buffer[..length]);
        self.ended = end.is_some();
        if length < buffer.len() {
            // Valgrind writes each line by itself. Letting them gather spares a wake-up for each.
            thread::sleep(Duration::from_millis(1));
        }
        Ok(end.unwrap_or(length))
    }
}
