//! Address spaces, and the checked way into them.

use alloc::collections::BTreeSet;
use core::iter;
use core::ops::Range;

use memward::backend::Extent;
use memward::scheme::{Line, Meter, Ready};
use memward::{Backend, Memory};

use super::lines::{Lines, Owner};
use super::linkage::Call;
use super::{CompartmentName, PAGE_LEN, Processor, Register, Space, VirtualAddress};
use crate::Error;

/// Whose an address space is. Its first use decides, for good.
#[derive(Hash)]
pub(super) enum SpaceState {
    Blank,
    Null,
    Private {
        owner: CompartmentName,
        /// The pages that were ever written. A list from the OS could leave some out of a fork.
        pages: BTreeSet<u64>,
        call: Option<Call>,
    },
    /// Its contents cannot be relied on, so it can only be destroyed.
    Lost,
}

impl SpaceState {
    pub(super) fn is_owned_by(&self, name: CompartmentName) -> bool {
        matches!(self, Self::Private { owner, .. } if *owner == name)
    }
}

#[expect(clippy::missing_errors_doc, reason = "given on the type, and in each description")]
impl<B: Backend, M: Meter> Processor<B, M> {
    /// Privileged. Makes a blank address space, unless the ids have run out.
    pub fn create_space(&mut self) -> Result<Space, Error<B::Error>> {
        self.begin_privileged()?;
        let space = Space(self.unused_spaces.next().ok_or(Error::OutOfSpaces)?);
        self.spaces.insert(space, SpaceState::Blank);
        Ok(space)
    }

    /// Privileged. Ends `space`, which must have no register key, and drops its cached lines.
    pub fn destroy_space(&mut self, space: Space) -> Result<(), Error<B::Error>> {
        self.begin_privileged()?;
        if self.is_attached(space) || !self.spaces.contains_key(&space) {
            return Err(Error::SpaceUnavailable);
        }
        // Should the backend fail, the space must not live on with lines missing.
        self.spaces.insert(space, SpaceState::Lost);
        let lines = self.space_size / self.line_len() as u64;
        self.with_lines(|_, _, cache| {
            Lines::discard(cache, space.0 * lines..(space.0 + 1) * lines);
            Ok(())
        })?;
        self.spaces.remove(&space);
        Ok(())
    }

    /// Privileged. Sends ordinary loads and stores to `space`. If that is blank, it becomes part
    /// of the NULL compartment, whose lines are neither encrypted nor checked.
    pub fn select_space(&mut self, space: Space) -> Result<(), Error<B::Error>> {
        self.begin_privileged()?;
        if let state @ SpaceState::Blank =
            self.spaces.get_mut(&space).ok_or(Error::SpaceUnavailable)?
        {
            *state = SpaceState::Null;
        }
        self.selected = Some(space);
        Ok(())
    }

    /// Privileged. Writes back and empties the caches.
    pub fn flush(&mut self) -> Result<(), Error<B::Error>> {
        self.begin_privileged()?;
        self.with_memory(|memory, now| memory.at(now).clear_caches())
    }

    /// Where the backend holds the line at `address`, and where its tag.
    pub fn locate(
        &self,
        space: Space,
        address: VirtualAddress,
    ) -> Result<[Extent; 2], Error<B::Error>> {
        let line = self.offset(space, address, 1)? / self.line_len() as u64;
        Ok([0, 1].map(|region| self.memory.layout().regions()[region].item(line)))
    }

    /// The number of bytes in an address space.
    pub fn space_size(&self) -> u64 {
        self.space_size
    }

    /// An ordinary load of 8 bytes, from a line of the NULL compartment.
    pub fn ld(&mut self, into: Register, address: VirtualAddress) -> Result<(), Error<B::Error>> {
        self.require_outside()?;
        self.load_null(into, address)
    }

    /// An ordinary store of 8 bytes. The register and the line must be of the NULL compartment.
    pub fn sd(&mut self, from: Register, address: VirtualAddress) -> Result<(), Error<B::Error>> {
        self.require_outside()?;
        self.store_null(from, address)
    }

    pub(super) fn load_null(
        &mut self,
        into: Register,
        address: VirtualAddress,
    ) -> Result<(), Error<B::Error>> {
        self.begin()?;
        let mut bytes = [0; 8];
        self.read_as(None, self.selected()?, address, &mut bytes)?;
        self.registers.set(into, None, u64::from_le_bytes(bytes))
    }

    pub(super) fn store_null(
        &mut self,
        from: Register,
        address: VirtualAddress,
    ) -> Result<(), Error<B::Error>> {
        self.begin()?;
        let value = self.registers.get(from, None)?;
        self.write_as(None, self.selected()?, address, &value.to_le_bytes()).map(drop)
    }

    pub(super) fn selected(&self) -> Result<Space, Error<B::Error>> {
        self.selected.ok_or(Error::SpaceUnavailable)
    }

    /// The call that the tenant in `space` is to come back from.
    pub(super) fn call(&mut self, space: Space) -> Result<&mut Option<Call>, Error<B::Error>> {
        match self.spaces.get_mut(&space) {
            Some(SpaceState::Private { call, .. }) => Ok(call),
            _ => Err(Error::SpaceUnavailable),
        }
    }

    /// Gives the blank `space` to `owner`, with what `fill` writes there or not at all.
    pub(super) fn fill_space(
        &mut self,
        space: Space,
        owner: CompartmentName,
        fill: impl FnOnce(&mut Self) -> Result<(), Error<B::Error>>,
    ) -> Result<(), Error<B::Error>> {
        let Some(state @ SpaceState::Blank) = self.spaces.get_mut(&space) else {
            return Err(Error::SpaceUnavailable);
        };
        *state = SpaceState::Private { owner, pages: BTreeSet::new(), call: None };
        fill(self).inspect_err(|_| drop(self.spaces.insert(space, SpaceState::Lost)))
    }

    pub(super) fn read_as(
        &mut self,
        owner: Owner,
        space: Space,
        address: VirtualAddress,
        into: &mut [u8],
    ) -> Result<Ready<M::Time>, Error<B::Error>> {
        self.access(owner, space, address, into.len(), |memory, now, offset, part| {
            memory.at(now).read(offset, &mut into[part])
        })
    }

    pub(super) fn write_as(
        &mut self,
        owner: Owner,
        space: Space,
        address: VirtualAddress,
        bytes: &[u8],
    ) -> Result<Ready<M::Time>, Error<B::Error>> {
        self.offset(space, address, bytes.len())?;
        if let Some(SpaceState::Private { pages, .. }) = owner.and(self.spaces.get_mut(&space)) {
            let end = address.0 + bytes.len() as u64;
            pages.extend(address.0 / PAGE_LEN as u64..end.div_ceil(PAGE_LEN as u64));
        }
        self.access(owner, space, address, bytes.len(), |memory, now, offset, part| {
            memory.at(now).write(offset, &bytes[part])
        })
    }

    /// The offset in the one memory of `len` bytes at `address`, if they lie within `space`.
    pub(super) fn offset(
        &self,
        space: Space,
        address: VirtualAddress,
        len: usize,
    ) -> Result<u64, Error<B::Error>> {
        if space.0 >= self.unused_spaces.start {
            return Err(Error::SpaceUnavailable);
        }
        match (address + len as u64).0 <= self.space_size {
            true => Ok(space.0 * self.space_size + address.0),
            false => Err(Error::OutOfRange { address, len, size: self.space_size }),
        }
    }

    /// Calls `transfer` for the part of an access in each line that `owner` may use, and waits
    /// until all are verified.
    fn access(
        &mut self,
        owner: Owner,
        space: Space,
        address: VirtualAddress,
        len: usize,
        mut transfer: impl FnMut(
            &mut Memory<B, M>,
            M::Time,
            u64,
            Range<usize>,
        ) -> Result<Ready<M::Time>, memward::Error<B::Error>>,
    ) -> Result<Ready<M::Time>, Error<B::Error>> {
        let (start, line_len) = (self.offset(space, address, len)?, self.line_len());
        let state = self.spaces.get(&space).ok_or(Error::SpaceUnavailable)?;
        let owns_space = match owner {
            Some(slot) => self.compartments[slot.0].is_some_and(|name| state.is_owned_by(name)),
            None => matches!(state, SpaceState::Null),
        };
        let mut ready = Ready::at(self.now);
        for part in parts(start, len, line_len) {
            let offset = start + part.start as u64;
            let line = Line(offset / line_len as u64);
            if !self
                .with_lines(|lines, _, cache| Ok(lines.admit(cache, line, owner, owns_space)))?
            {
                return Err(Error::ForeignLine(address + part.start as u64));
            }
            ready = ready.and(self.with_memory(|memory, now| transfer(memory, now, offset, part))?);
        }
        self.now = ready.verified;
        Ok(ready)
    }

    fn line_len(&self) -> usize {
        self.memory.layout().regions()[0].item_len()
    }
}

/// Splits `len` bytes at `start` at the boundaries of lines.
fn parts(start: u64, len: usize, line_len: usize) -> impl Iterator<Item = Range<usize>> {
    let first = 0..len.min(line_len - (start % line_len as u64) as usize);
    iter::successors(Some(first), move |last| Some(last.end..len.min(last.end + line_len)))
        .take_while(|part| !part.is_empty())
}
