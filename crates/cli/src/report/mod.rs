//! Reports: one HTML page, and beside it a folder with its charts as SVG and its numbers as CSV.

mod chart;
mod figures;
mod numbers;
mod page;
mod settings;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result};
use memward::Registry;
use memward_sim::sweep::Results;

use self::figures::Figures;
pub(crate) use self::numbers::print;
use crate::output;

/// Where a report goes. Its name ends in `.html`, so that a slip cannot overwrite a trace.
#[derive(Clone, Debug)]
pub(crate) struct ReportFile(PathBuf);

impl ReportFile {
    pub(crate) fn within(folder: &Path) -> Self {
        Self(folder.join("report.html"))
    }

    /// Makes its folders, so that a wrong path is found before a long run.
    pub(crate) fn prepare(&self) -> Result<()> {
        fs::create_dir_all(self.folder()).with_context(|| self.folder().display().to_string())
    }

    pub(crate) fn write(&self, results: &Results, registry: &Registry) -> Result<()> {
        self.prepare()?;
        let (folder, grids) = (self.folder(), results.grids());
        let figures = Figures::draw(results, &grids)?;
        figures.all().try_for_each(|figure| write(&folder.join(&figure.file), &figure.svg))?;
        write(&folder.join("runs.csv"), &output::csv(&numbers::runs(results))?)?;
        write(&folder.join("slowdowns.csv"), &output::csv(&numbers::slowdowns(&grids))?)?;
        let settings = settings::table(results, registry)?;
        write(&self.0, &page::render(results, &grids, &figures, settings).into_string())?;
        let written =
            format!("{}, with SVG and CSV files in {}", self.0.display(), folder.display());
        output::note(format_args!("wrote {written}"));
        Ok(())
    }

    fn folder(&self) -> PathBuf {
        let mut name = self.0.file_stem().unwrap_or_default().to_owned();
        name.push("-files");
        self.0.with_file_name(name)
    }
}

impl FromStr for ReportFile {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let extension = Path::new(text).extension().unwrap_or_default().to_ascii_lowercase();
        match extension == "html" || extension == "htm" {
            true => Ok(Self(text.into())),
            false => Err("expected a name that ends in .html"),
        }
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| path.display().to_string())
}

/// One value of each axis, such as `l2.line = 64, l2.size = 1MiB`.
fn describe(axes: &BTreeMap<String, String>) -> String {
    axes.iter().map(|(key, value)| format!("{key} = {value}")).collect::<Vec<_>>().join(", ")
}

/// The scheme that slowdowns are relative to.
fn baseline(results: &Results) -> &str {
    results.runs().next().map_or("the baseline", |(_, run)| &run.baseline)
}
