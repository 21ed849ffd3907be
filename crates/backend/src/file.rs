//! A file.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
#[cfg(not(unix))]
use std::io::{Read, Seek, SeekFrom, Write};
#[cfg(unix)]
use std::os::unix::fs::FileExt;
use std::path::Path;

use memward_core::{Address, Backend, OutOfBounds};

/// A backend in a file, which is sparse where the file system allows.
///
/// It holds the file's exclusive lock, so a second `FileBackend` on the same file is refused with
/// [`ErrorKind::WouldBlock`]. The lock may be only advisory. It ends when this is dropped and no
/// child process shares the file, as one does for a moment while it is being started.
#[derive(Debug)]
pub struct FileBackend {
    file: File,
    size: u64,
}

impl FileBackend {
    /// Creates a file of `size` zero bytes, durably.
    ///
    /// # Errors
    /// If the file exists already, or cannot be made. Nothing is left in the way of a second try.
    pub fn create(path: impl AsRef<Path>, size: u64) -> io::Result<Self> {
        let path = path.as_ref();
        let file = File::create_new(path).map_err(|error| naming(path, error))?;
        Self::prepare(file, path, size).map_err(|error| {
            // The first error is the one to report.
            _ = std::fs::remove_file(path);
            naming(path, error)
        })
    }

    /// Opens a file as it is.
    ///
    /// # Errors
    /// If it cannot be opened for reading and writing, or is in use.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(&path);
        file.and_then(Self::locked).map_err(|error| naming(path.as_ref(), error))
    }

    /// Locks the new `file` before it has a size that anyone could use.
    fn prepare(file: File, path: &Path, size: u64) -> io::Result<Self> {
        let Self { file, .. } = Self::locked(file)?;
        file.set_len(size)?;
        file.sync_all()?;
        // Syncing a file does not sync its name.
        if cfg!(unix)
            && let Some(folder) = std::path::absolute(path)?.parent()
        {
            File::open(folder)?.sync_all()?;
        }
        Ok(Self { file, size })
    }

    fn locked(file: File) -> io::Result<Self> {
        file.try_lock().map_err(|error| match error {
            TryLockError::Error(error) => error,
            TryLockError::WouldBlock => {
                io::Error::new(ErrorKind::WouldBlock, "the file is in use by another writer")
            }
        })?;
        Ok(Self { size: file.metadata()?.len(), file })
    }

    fn check(&self, at: Address, len: usize) -> io::Result<()> {
        OutOfBounds::check(at, len, self.size)
            .map_err(|error| io::Error::new(ErrorKind::InvalidInput, error))
    }
}

impl Backend for FileBackend {
    type Error = io::Error;

    fn size(&self) -> u64 {
        self.size
    }

    fn read(&mut self, at: Address, into: &mut [u8]) -> io::Result<()> {
        self.check(at, into.len())?;
        #[cfg(unix)]
        return self.file.read_exact_at(into, at.0);
        #[cfg(not(unix))]
        return self.file.seek(SeekFrom::Start(at.0)).and_then(|_| self.file.read_exact(into));
    }

    fn write(&mut self, at: Address, bytes: &[u8]) -> io::Result<()> {
        self.check(at, bytes.len())?;
        #[cfg(unix)]
        return self.file.write_all_at(bytes, at.0);
        #[cfg(not(unix))]
        return self.file.seek(SeekFrom::Start(at.0)).and_then(|_| self.file.write_all(bytes));
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.sync_data()
    }
}

/// A store has two files, so an error must say which.
fn naming(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), std::format!("{}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::string::ToString;

    use super::*;

    #[test]
    fn a_file_keeps_its_bytes_and_has_one_writer() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("memory");
        let mut first = FileBackend::create(&path, 100).unwrap();
        first.write(Address(96), b"kept").unwrap();
        assert_eq!(first.write(Address(97), b"long").unwrap_err().kind(), ErrorKind::InvalidInput);
        assert_eq!(FileBackend::open(&path).unwrap_err().kind(), ErrorKind::WouldBlock);
        assert_eq!(FileBackend::create(&path, 1).unwrap_err().kind(), ErrorKind::AlreadyExists);
        drop(first);

        let mut bytes = [1; 5];
        FileBackend::open(&path).unwrap().read(Address(95), &mut bytes).unwrap();
        assert_eq!(&bytes, b"\0kept");
    }

    #[test]
    fn a_refusal_names_the_file_and_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("memory");
        let too_long = FileBackend::create(&path, u64::MAX).unwrap_err();
        let missing = FileBackend::open(&path).unwrap_err();
        assert_eq!(missing.kind(), ErrorKind::NotFound);
        for error in [too_long, missing] {
            assert!(error.to_string().starts_with(path.to_str().unwrap()), "{error}");
        }
    }

    #[test]
    fn a_short_read_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let mut backend = FileBackend::create(folder.path().join("memory"), 100).unwrap();
        backend.file.set_len(50).unwrap();
        let error = backend.read(Address(48), &mut [0; 4]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::UnexpectedEof);
    }
}
