//! Keeps the vault's contents fresh on an untrusted disk, with one trusted counter.
//!
//! Only a copy that bears the counter's value is accepted. Each is stored before the counter moves
//! to it, in the half of the disk that the current one is not in, so a power cut loses nothing.
//!
//! A cut can thus leave a copy for a value that the counter has yet to reach, and the next commit
//! makes a rival for it. So a commit takes two steps. Copies for the second value can be made only
//! while the counter is at the first, when this commit alone is running: they have no rival.

use alloc::vec;

use memward::Address;

use super::contents::Contents;
use crate::error::ensure;
use crate::storage::Disk;
use crate::{Context, Error, Format, Monitor, PcrValues, Rejection};

/// The secret section holds the counter value at which this vault finished a commit, or zero.
pub(super) const SECRET_LEN: u64 = 8;

/// A half of the disk holds the length of a blob, then the blob.
const PREFIX_LEN: u64 = 4;

/// The contents, settled so that no rival copy can take their place later.
pub(super) fn open(vault: &mut Context) -> Result<Contents, Error> {
    let counter = counter(vault)?;
    let contents = match load(vault, counter) {
        // A true copy shows that the counter was reset, and must not be overwritten.
        Err(error @ Error::Rejected(Rejection::RolledBack { copy: 1.., .. })) => return Err(error),
        Err(Error::Rejected(_)) if counter == 0 => Contents::default(),
        result => result?,
    };
    let mut settled = [0; SECRET_LEN as usize];
    vault.read(vault.layout().secret.start, &mut settled)?;
    if counter == 0 || counter != u64::from_le_bytes(settled) {
        commit(vault, &contents)?;
    }
    Ok(contents)
}

pub(super) fn commit(vault: &mut Context, contents: &Contents) -> Result<(), Error> {
    // If this fails, what it stored must be outrun before anything is read again.
    let settled = vault.layout().secret.start;
    vault.write(settled, &0u64.to_le_bytes())?;
    step(vault, contents)?;
    let counter = step(vault, contents)?;
    vault.write(settled, &counter.to_le_bytes())
}

/// Stores a copy for the counter's next value, moves the counter there, and gives that value.
fn step(vault: &mut Context, contents: &Contents) -> Result<u64, Error> {
    let next = counter(vault)?.checked_add(1);
    let next = next.ok_or_else(|| Error::Platform("the counter has run out".into()))?;
    let blob = vault.seal(&contents.encode(next), PcrValues::new())?;
    let stored = [&(blob.len() as u32).to_le_bytes()[..], &blob].concat();
    let (disk, at, room) = half(vault, next)?;
    Error::limit("the vault", stored.len() as u64, room)?;
    disk.store(at, &stored)?;
    vault.kernel.platform.increment().map_err(Error::Platform)?;
    Ok(next)
}

fn load(vault: &mut Context, counter: u64) -> Result<Contents, Error> {
    let (disk, at, room) = half(vault, counter)?;
    let mut len = [0; PREFIX_LEN as usize];
    disk.load(at, &mut len)?;
    let len = u64::from(u32::from_le_bytes(len));
    ensure(len > 0, Rejection::RolledBack { copy: 0, counter })?;
    ensure(PREFIX_LEN + len <= room, Rejection::Malformed(Format::VaultCopy))?;
    let mut blob = vec![0; len as usize];
    disk.load(at + PREFIX_LEN, &mut blob)?;

    let (contents, copy) = Contents::decode(&vault.unseal(&blob, vault.module().measurement)?)?;
    ensure(copy == counter, Rejection::RolledBack { copy, counter })?;
    Ok(contents)
}

fn counter(vault: &mut Context) -> Result<u64, Error> {
    vault.kernel.platform.counter().map_err(Error::Platform)
}

/// The disk, and the start and size of the room in it for the copy `number`.
fn half<'a>(
    vault: &'a mut Context,
    number: u64,
) -> Result<(&'a mut dyn Disk, Address, u64), Error> {
    let disk = vault.kernel.disk.as_deref_mut().ok_or(Error::NoDisk)?;
    let size = disk.capacity() / 2;
    Ok((disk, Address(number % 2 * size), size.min(Monitor::MAX_PARAMETER)))
}
