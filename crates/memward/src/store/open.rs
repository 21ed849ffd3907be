//! Creating a store, and opening one.

use memward_core::{Backend, Key};
use rand_core::TryCryptoRng;

use super::anchored::{Anchored, read_page, resume};
use super::format::{DataKey, FIRST_COMMIT, Header, Record};
use super::shadow::{Page, Plan, Shadow};
use super::tag::Tag;
use super::{Anchor, Options, Outcome, Shape, Store, StoreError, reservation};
use crate::error::draw_key;
use crate::{Error, SetupError};

impl<B: Backend, A: Anchor> Store<B, A> {
    /// Makes a store of zeros under `key`, with a data key from the operating system. It writes two
    /// blocks and the anchor, whatever the size.
    ///
    /// If this is cut short, [`open`](Self::open) gives either the new store or
    /// [`StoreError::NotCreated`], and then it can be done again.
    ///
    /// # Errors
    /// If the shape cannot be served, the backend is smaller than [`Shape::backend_len`], there is
    /// a store already, or the backend, the anchor or the source of randomness fails.
    #[cfg(feature = "std")]
    pub fn create(
        backend: B,
        anchor: A,
        key: &Key,
        shape: &Shape,
    ) -> Result<Self, StoreError<B::Error, A::Error>> {
        Self::create_with(backend, anchor, key, shape, &Options::new(), &mut getrandom::SysRng)
    }

    /// Makes a store with `options`, and a data key from `rng`.
    ///
    /// # Hazard
    /// Two stores made from the same seed use the same pads, which gives away their contents.
    ///
    /// # Errors
    /// As for `create`, or if the options cannot be served.
    pub fn create_with(
        mut backend: B,
        mut anchor: A,
        key: &Key,
        shape: &Shape,
        options: &Options,
        rng: &mut (impl TryCryptoRng + ?Sized),
    ) -> Result<Self, StoreError<B::Error, A::Error>> {
        SetupError::check_size(backend.size(), shape.backend_len()?)?;
        if anchor.load().map_err(StoreError::Anchor)?.is_some() || holds_commits(&mut backend)? {
            return Err(StoreError::AlreadyExists);
        }
        let data_key = DataKey(draw_key(rng)?);
        let record =
            Record { commit: 0, unreserved: 1, header: Tag::default(), key: data_key.wrap(key) };
        let header = Header { shape: *shape, root: 0 };
        let blank = Anchored { record, key: data_key, header, root: Page::blank() };

        let mut store = Self::take_up(backend, anchor, blank, options)?;
        // With a header in both places, a rollback to this state is told from tampering.
        while store.record.commit < FIRST_COMMIT {
            store.record = store.write_header(0)?;
        }
        store.reserved()
    }

    /// Opens the state that `anchor` names, and no other. It writes the anchor once, to reserve
    /// counters, and leaves the backend as it is.
    ///
    /// Only the header is verified now. The rest is when it is read, or by [`verify`](Self::verify).
    ///
    /// # Errors
    /// [`StoreError::WrongKey`], [`StoreError::RolledBack`], [`StoreError::NewerFormat`],
    /// [`Error::Tampered`] and the others that [`StoreError`] describes.
    pub fn open(backend: B, anchor: A, key: &Key) -> Result<Self, StoreError<B::Error, A::Error>> {
        Self::open_with(backend, anchor, key, &Options::new())
    }

    /// Opens a store with `options`.
    ///
    /// # Errors
    /// As for [`open`](Self::open), or if the options cannot be served.
    pub fn open_with(
        mut backend: B,
        mut anchor: A,
        key: &Key,
        options: &Options,
    ) -> Result<Self, StoreError<B::Error, A::Error>> {
        let anchored = Anchored::find(&mut backend, &mut anchor, key)?;
        Self::take_up(backend, anchor, anchored, options)?.reserved()
    }

    /// A store that must not be used before it has [`reserved`](Self::reserved) its counters.
    fn take_up(backend: B, anchor: A, state: Anchored, options: &Options) -> Outcome<Self, B, A> {
        let Anchored { record, key, header, root } = state;
        let (shape, plan) = (header.shape, header.shape.plan()?);
        if backend.size() < plan.backend_len() {
            return Err(StoreError::Truncated { size: backend.size() });
        }
        let unspent = reservation(record.unreserved);
        if unspent.is_empty() {
            return Err(Error::Exhausted.into());
        }
        let record = Record { unreserved: unspent.end, ..record };
        let shadow = Shadow::new(backend, plan, key.for_map(), root, options.map_cache);
        let memory = resume(shadow, &options.config(&shape), &key, &header, unspent)?;
        Ok(Self { memory, anchor, key: Some(key), record, shape, changed: false })
    }

    fn reserved(mut self) -> Outcome<Self, B, A> {
        self.write_anchor(self.record).map(|()| self)
    }
}

/// Whether there is more to lose in `backend` than a creation that was cut short leaves.
fn holds_commits<B: Backend>(backend: &mut B) -> Result<bool, Error<B::Error>> {
    let is_later = |page: Page| Header::resembles(&page) && page.commit() > FIRST_COMMIT;
    Ok(is_later(read_page(backend, Plan::header(0))?)
        || is_later(read_page(backend, Plan::header(1))?))
}
