//! Switching processes, and delivering signals (sections 5.3 and 5.7).

use memward::Backend;
use memward::scheme::Meter;

use super::{Context, Error, Os, Process, Saved, context};
use crate::{Mode, Register};

#[expect(clippy::missing_errors_doc, reason = "most have only those given on the type")]
impl<B: Backend, M: Meter> Os<B, M> {
    /// Runs `process` in its compartment: from where it was interrupted there, or by `xentr`.
    ///
    /// If its signal handler has left the compartment, the interrupted code goes on.
    pub fn enter(&mut self, process: Process) -> Result<(), Error<B::Error>> {
        let is_ready = self.task(process)?.signal.is_none() && self.current == Some(process);
        if !is_ready || self.processor.mode() == Mode::Kernel {
            self.suspend()?;
            self.finish_signal(process)?;
            self.dispatch(process)?;
        }
        self.xentr_if_outside(process)
    }

    /// Stops the running process, if there is one, and saves its registers.
    pub fn suspend(&mut self) -> Result<(), Error<B::Error>> {
        self.trap()?;
        let Some(process) = self.current else { return Ok(()) };
        let (kernel, task) = (self.kernel, self.task(process)?);
        let (context, saved) = (task.context, task.saved);
        self.charge(
            |stats| &mut stats.switches,
            0,
            |processor| {
                processor.select_space(kernel)?;
                Register::GENERAL.into_iter().try_for_each(|register| match saved {
                    Saved::Sealed => context.save(processor, register),
                    _ => processor.sd(register, context.saved(register)),
                })
            },
        )?;
        self.current = None;
        Ok(())
    }

    /// Starts the [handler](crate::Processor::handler) of `process`, which must be in its
    /// compartment and in no handler. The interrupted registers are copied to `context`, in its
    /// memory in the NULL compartment, and are restored from there after the handler's `xexit`.
    ///
    /// # Errors
    /// [`NotInterrupted`](crate::Error::NotInterrupted) if it is outside its compartment, and
    /// [`HandlerRunning`](crate::Error::HandlerRunning) if it is in a handler.
    pub fn signal(&mut self, process: Process, context: Context) -> Result<(), Error<B::Error>> {
        self.suspend()?;
        self.finish_signal(process)?;
        let task = self.task(process)?.clone();
        if task.signal.is_some() {
            return Err(crate::Error::HandlerRunning.into());
        }
        if task.saved != Saved::Sealed {
            return Err(crate::Error::NotInterrupted.into());
        }
        context::copy(&mut self.processor, (self.kernel, task.context), (task.public, context))?;
        let task = self.task(process)?;
        (task.saved, task.signal) = (Saved::Nothing, Some(context));
        self.dispatch(process)?;
        self.xentr_if_outside(process)
    }

    /// Stops the running process, whose registers stay where they are.
    pub(super) fn trap(&mut self) -> Result<(), Error<B::Error>> {
        if self.processor.mode() != Mode::Kernel {
            let inside = self.charge(|stats| &mut stats.switches, 0, |cpu| cpu.trap())?.is_some();
            if let Some(process) = self.current {
                self.task(process)?.saved = if inside { Saved::Sealed } else { Saved::Plain };
            }
        }
        Ok(())
    }

    /// Takes the interrupted registers back from a handler that has ended.
    fn finish_signal(&mut self, process: Process) -> Result<(), Error<B::Error>> {
        let task = self.task(process)?.clone();
        if let Some(signal) = task.signal.filter(|_| task.saved != Saved::Sealed) {
            let id = self.keys(process)?;
            context::copy(&mut self.processor, (task.public, signal), (self.kernel, task.context))?;
            task.context.confine(&mut self.processor, id)?;
            let task = self.task(process)?;
            (task.saved, task.signal) = (Saved::Sealed, None);
        }
        Ok(())
    }

    /// Restores the registers of `process`, and returns to the mode that it was stopped in.
    fn dispatch(&mut self, process: Process) -> Result<(), Error<B::Error>> {
        let id = self.keys(process)?;
        let (kernel, task) = (self.kernel, self.task(process)?.clone());
        self.charge(
            |stats| &mut stats.switches,
            1,
            |processor| {
                processor.select_space(kernel)?;
                Register::GENERAL.into_iter().try_for_each(|register| match task.saved {
                    Saved::Nothing => processor.set(register, 0),
                    Saved::Plain => processor.ld(register, task.context.saved(register)),
                    Saved::Sealed => task.context.restore(processor, register),
                })?;
                processor.select_space(task.public)?;
                match task.saved {
                    Saved::Sealed => processor.resume(id),
                    _ => processor.return_to_user(),
                }
            },
        )?;
        self.turns += 1;
        self.task(process)?.last_turn = self.turns;
        self.current = Some(process);
        Ok(())
    }

    fn xentr_if_outside(&mut self, process: Process) -> Result<(), Error<B::Error>> {
        if self.processor.mode() == Mode::User {
            let id = self.keys(process)?;
            self.processor.xentr(id)?;
        }
        Ok(())
    }
}
