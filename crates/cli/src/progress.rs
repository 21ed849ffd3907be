//! Progress on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use memward_sim::Progress;

use crate::table::{count, printable};

const STEPS: u64 = 1000;

/// A line on standard error that follows a simulation, if that is a terminal, until it is dropped.
#[derive(Debug)]
pub(crate) struct ProgressLine(ProgressBar);

impl ProgressLine {
    pub(crate) fn new(trace: &str) -> Self {
        let bar = ProgressBar::new(STEPS).with_finish(ProgressFinish::AndClear);
        Self(bar.with_prefix(printable(trace)))
    }

    pub(crate) fn show(&self, progress: Progress) {
        if self.0.is_hidden() {
            return;
        }
        let template = match progress.fraction {
            Some(_) => "{prefix} {wide_bar} {percent}%, {msg} instructions, {eta} left",
            None => "{prefix} {msg} instructions, {elapsed}",
        };
        self.0.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        self.0.set_position((progress.fraction.unwrap_or(0.0) * STEPS as f64) as u64);
        self.0.set_message(count(progress.instructions));
    }
}
