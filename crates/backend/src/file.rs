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
/// It holds the file's exclusive advisory lock until it is dropped, so a second `FileBackend` on
/// the same file is refused with [`ErrorKind::WouldBlock`].
#[derive(Debug)]
pub struct FileBackend {
    file: File,
    size: u64,
}

impl FileBackend {
    /// Creates a file of `size` zero bytes, durably.
    ///
    /// # Errors
    /// If the file exists already, or cannot be made.
    pub fn create(path: impl AsRef<Path>, size: u64) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let file = File::create_new(&path)?;
        if let Err(error) = file.set_len(size).and_then(|()| file.sync_all()) {
            // Left behind, it would be in the way of a second try.
            return std::fs::remove_file(&path).and(Err(error));
        }
        // Syncing a file does not sync its name.
        #[cfg(unix)]
        path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())?;
        Self::from_file(file)
    }

    /// Opens a file as it is.
    ///
    /// # Errors
    /// If it cannot be opened for reading and writing, or is in use.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::from_file(File::options().read(true).write(true).open(path)?)
    }

    /// Takes over a file that is already open.
    ///
    /// # Errors
    /// If it is in use, or its length cannot be read.
    pub fn from_file(file: File) -> io::Result<Self> {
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

#[cfg(test)]
mod tests {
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
}
