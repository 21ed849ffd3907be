//! Who may touch what.

use core::fmt;

use crate::error::ensure;
use crate::module::Record;
use crate::span::SpanMap;
use crate::{Error, GuestAddress, Layout, ModuleId, Span};

/// Names an application, from [`Monitor::add_app`](crate::Monitor::add_app).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AppId {
    serial: u64,
    span: Span,
}

/// Untrusted code or hardware. No guest can speak as a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Guest {
    /// The operating system, which has all unprotected memory.
    Os,
    /// A device, which has all unprotected memory and runs no code.
    Dma,
    /// An application, which has the unprotected memory in its own span.
    App(AppId),
}

/// Whoever makes an access or a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Actor {
    /// Something outside all modules.
    Guest(Guest),
    /// A module.
    Module(ModuleId),
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Guest(Guest::Os) => write!(f, "the operating system"),
            Self::Guest(Guest::Dma) => write!(f, "a device"),
            Self::Guest(Guest::App(app)) => write!(f, "application {}", app.serial),
            Self::Module(id) => write!(f, "module {id}"),
        }
    }
}

/// A way to touch memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Access {
    /// A read.
    Read,
    /// A write.
    Write,
    /// A jump.
    Execute,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Execute => "execute",
        })
    }
}

/// Who has each byte: what a hypervisor would keep in page tables.
pub(crate) struct Space {
    all: Span,
    apps: SpanMap<AppId>,
    last_app: u64,
    sections: SpanMap<(ModuleId, Section)>,
}

#[derive(Clone, Copy)]
enum Section {
    Public { closed: bool },
    Secret,
}

impl Space {
    pub(crate) fn new(size: u64) -> Self {
        let all = Span::new(GuestAddress(0), size);
        Self { all, apps: SpanMap::new(), last_app: 0, sections: SpanMap::new() }
    }

    /// Checks a read or a write of every byte of `span`.
    pub(crate) fn check(&self, actor: Actor, access: Access, span: Span) -> Result<(), Error> {
        self.check_range(span)?;
        let mut at = span.start;
        for (protected, (module, section)) in self.sections.overlapping(span) {
            self.check_unprotected(actor, access, at, protected.start)?;
            let own = actor == Actor::Module(module);
            let allowed = match (section, access) {
                (Section::Secret, Access::Read | Access::Write) => own,
                (Section::Public { closed: true }, Access::Read) => own,
                (Section::Public { closed: false }, Access::Read) => is_code(actor),
                _ => false,
            };
            ensure(allowed, Error::Denied { actor, access, at: at.max(protected.start) })?;
            at = protected.end();
        }
        self.check_unprotected(actor, access, at, span.end())
    }

    /// Checks that `span` is `guest`'s to offer as a parameter or a section.
    pub(crate) fn check_owned(&self, guest: Guest, span: Span) -> Result<(), Error> {
        self.check_range(span)?;
        self.check(Actor::Guest(guest), Access::Write, span).map_err(|_| Error::NotOwned(span))
    }

    /// The module that has the byte at `at` in one of its sections.
    pub(crate) fn module_at(&self, at: GuestAddress) -> Option<ModuleId> {
        self.sections.at(at).map(|(_, (module, _))| module)
    }

    /// Takes the sections of `layout` from `app` and gives them to `module`.
    pub(crate) fn protect(
        &mut self,
        app: AppId,
        module: ModuleId,
        layout: &Layout,
    ) -> Result<(), Error> {
        for span in [layout.public, layout.secret] {
            ensure(self.sections.overlapping(span).next().is_none(), Error::Overlap(span))?;
            self.check_owned(Guest::App(app), span)?;
        }
        self.sections.insert(layout.public, (module, Section::Public { closed: layout.closed }));
        self.sections.insert(layout.secret, (module, Section::Secret));
        Ok(())
    }

    pub(crate) fn unprotect(&mut self, layout: &Layout) {
        self.sections.remove(layout.public);
        self.sections.remove(layout.secret);
    }

    pub(crate) fn add_app(&mut self, span: Span) -> Result<AppId, Error> {
        self.check_range(span)?;
        ensure(self.apps.overlapping(span).next().is_none(), Error::Overlap(span))?;
        self.last_app += 1;
        let app = AppId { serial: self.last_app, span };
        self.apps.insert(span, app);
        Ok(app)
    }

    pub(crate) fn remove_app(&mut self, app: AppId) -> Result<(), Error> {
        if self.apps.at(app.span.start) == Some((app.span, app)) {
            ensure(self.sections.overlapping(app.span).next().is_none(), Error::HasModules)?;
            self.apps.remove(app.span);
        }
        Ok(())
    }

    pub(crate) fn check_range(&self, span: Span) -> Result<(), Error> {
        ensure(self.all.contains(span), Error::OutOfRange(span))
    }

    /// Checks the bytes from `start` up to `end`, if any, which are in no section.
    fn check_unprotected(
        &self,
        actor: Actor,
        access: Access,
        start: GuestAddress,
        end: GuestAddress,
    ) -> Result<(), Error> {
        let reach = match actor {
            Actor::Guest(Guest::Os | Guest::Dma) => end,
            Actor::Guest(Guest::App(app)) if self.apps.at(start) == Some((app.span, app)) => {
                app.span.end()
            }
            _ => start,
        };
        ensure(end <= reach, Error::Denied { actor, access, at: reach })
    }
}

/// Whether `actor` may jump to `at`, which lies in the module of `record`.
///
/// The return entry is not among the entry points: only the monitor leads there, with a reply.
pub(crate) fn may_jump(actor: Actor, record: &Record, at: GuestAddress) -> bool {
    let layout = &record.module.layout;
    if actor == Actor::Module(record.module.id) {
        return layout.holds_code(at);
    }
    let registrant = Actor::Guest(Guest::App(record.registrant));
    let admitted = if layout.closed { actor == registrant } else { is_code(actor) };
    admitted && layout.entries.contains(&at)
}

fn is_code(actor: Actor) -> bool {
    actor != Actor::Guest(Guest::Dma)
}
