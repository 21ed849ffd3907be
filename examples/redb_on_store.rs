//! Runs the redb database on a `Store`, and shows a rolled-back file being refused.
//!
//! Each of redb's syncs is a commit, so the file holds an encrypted database that can be neither
//! changed nor put back to an earlier day unnoticed.
//!
//! Run it with `cargo run -p memward-examples --example redb_on_store`.

use std::error::Error;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use memward::Key;
use memward::backend::FileBackend;
use memward::store::{FileAnchor, Shape, StoreError};
use redb::{
    BackendError, Database, ReadableDatabase, ReadableTable, StorageBackend, TableDefinition,
};

type Store = memward::Store<FileBackend, FileAnchor>;

const BALANCES: TableDefinition<&str, u64> = TableDefinition::new("balances");

/// A store never shrinks and a database does, so the first line holds the database's length.
const START: u64 = 4096;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    // In earnest, the anchor goes where the adversary cannot reach it.
    let [file, anchor, backup] = ["bank", "anchor", "backup"].map(|name| folder.path().join(name));
    let key = Key::generate(&mut getrandom::SysRng)?;

    let shape = Shape::new(START).max_size(16 << 20);
    let disk = FileBackend::create(&file, shape.backend_len()?)?;
    set_balance(Store::create(disk, FileAnchor::create(&anchor)?, &key, &shape)?, 100)?;
    assert!(!fs::read(&file)?.windows(7).any(|bytes| bytes == b"mallory"));
    fs::copy(&file, &backup)?;
    println!("Mallory has 100, and copies the file.");

    set_balance(open(&file, &anchor, &key)?, 0)?;
    assert_eq!(balance(open(&file, &anchor, &key)?)?, Some(0));
    println!("Mallory spends it all, and puts the copy back.");

    fs::copy(&backup, &file)?;
    let refusal = open(&file, &anchor, &key).expect_err("an old file");
    println!("The bank refuses it: {refusal}.");
    assert!(matches!(refusal, StoreError::RolledBack));
    Ok(())
}

fn open(file: &Path, anchor: &Path, key: &Key) -> Result<Store, StoreError<io::Error, io::Error>> {
    let file = FileBackend::open(file).map_err(memward::Error::Backend)?;
    Store::open(file, FileAnchor::open(anchor).map_err(StoreError::Anchor)?, key)
}

fn set_balance(store: Store, balance: u64) -> Result<(), redb::Error> {
    let database = database(store)?;
    let transaction = database.begin_write()?;
    transaction.open_table(BALANCES)?.insert("mallory", balance)?;
    Ok(transaction.commit()?)
}

fn balance(store: Store) -> Result<Option<u64>, redb::Error> {
    let database = database(store)?;
    let table = database.begin_read()?.open_table(BALANCES)?;
    Ok(table.get("mallory")?.map(|balance| balance.value()))
}

fn database(store: Store) -> Result<Database, redb::DatabaseError> {
    Database::builder().create_with_backend(Protected(Mutex::new(store)))
}

#[derive(Debug)]
struct Protected(Mutex<Store>);

impl Protected {
    fn store(&self) -> MutexGuard<'_, Store> {
        self.0.lock().expect("no panic while the store was in use")
    }

    /// Where the store has the database's `len` bytes at `offset`.
    fn locate(&self, offset: u64, len: usize) -> Result<u64, BackendError> {
        match offset.saturating_add(len as u64) <= self.len()? {
            true => Ok(START + offset),
            false => Err(failed(ErrorKind::UnexpectedEof)),
        }
    }
}

impl StorageBackend for Protected {
    fn len(&self) -> Result<u64, BackendError> {
        let mut len = [0; 8];
        self.store().read(0, &mut len).map_err(failed)?;
        Ok(u64::from_le_bytes(len))
    }

    fn read(&self, offset: u64, into: &mut [u8]) -> Result<(), BackendError> {
        let at = self.locate(offset, into.len())?;
        self.store().read(at, into).map_err(failed)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), BackendError> {
        let at = self.locate(offset, bytes.len())?;
        self.store().write(at, bytes).map_err(failed)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        let (old, mut store) = (self.len()?, self.store());
        store.grow(START + len).map_err(failed)?;
        // What is cut off must read as zeros if the database grows again.
        for offset in (len..old).step_by(4096) {
            let zeros = &[0; 4096][..(old - offset).min(4096) as usize];
            store.write(START + offset, zeros).map_err(failed)?;
        }
        store.write(0, &len.to_le_bytes()).map_err(failed)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.store().commit().map_err(failed)
    }
}

fn failed(error: impl Into<io::Error>) -> BackendError {
    error.into().into()
}
