//! Results on standard output, and messages on standard error.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::table::printable;

/// The version of the JSON output.
const SCHEMA: u32 = 1;

#[derive(Debug, clap::Args)]
pub(crate) struct OutputArgs {
    /// The form of the results
    #[arg(long = "output", value_name = "FORM", value_enum, default_value_t = Form::Table)]
    pub(crate) form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Form {
    Table,
    Json,
    Csv,
}

impl OutputArgs {
    /// Prints `rows` as JSON under `field`, as CSV, or as the text that `table` makes.
    pub(crate) fn print<T: Serialize>(
        &self,
        field: &str,
        rows: &[T],
        table: impl FnOnce() -> String,
    ) -> Result<()> {
        print(&match self.form {
            Form::Table => table(),
            Form::Json => json(&Map::from_iter([(field.into(), serde_json::to_value(rows)?)]))?,
            Form::Csv => csv(rows)?,
        })
    }
}

/// Unlike `print!`, this does not panic when the reader has gone.
pub(crate) fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    Ok(out.write_all(text.as_bytes()).and_then(|()| out.flush())?)
}

/// A line on standard error, with control characters escaped. Work goes on if nobody reads it.
pub(crate) fn note(line: impl Display) {
    let _ = io::stderr().write_all((printable(&line.to_string()) + "\n").as_bytes());
}

pub(crate) fn warn(warning: impl Display) {
    note(format_args!("warning: {warning}"));
}

/// For a command that has more to do or to say once its reader has gone.
pub(crate) fn ignore_closed_pipe(printed: Result<()>) -> Result<()> {
    printed.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
}

pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// The fields of `body` and the schema's version, as one JSON document.
pub(crate) fn json(body: &impl Serialize) -> Result<String> {
    #[derive(Serialize)]
    struct Document<T> {
        schema: u32,
        #[serde(flatten)]
        body: T,
    }
    Ok(serde_json::to_string_pretty(&Document { schema: SCHEMA, body })? + "\n")
}

/// A line for each of `rows`, with a column for each JSON field of any, such as `caches.l2.misses`.
/// Arrays are left out.
pub(crate) fn csv(rows: &[impl Serialize]) -> Result<String> {
    let mut flat = vec![Map::new(); rows.len()];
    for (row, cells) in rows.iter().zip(&mut flat) {
        flatten(String::new(), serde_json::to_value(row)?, cells);
    }
    let mut seen = HashSet::new();
    let mut columns: Vec<_> = flat.iter().flat_map(Map::keys).filter(|&k| seen.insert(k)).collect();
    // The results come before the many columns of settings.
    columns.sort_by_key(|column| column.starts_with("machine.") && *column != "machine.name");

    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(&columns)?;
    for cells in &flat {
        writer.write_record(columns.iter().map(|&column| cell(cells.get(column))))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn flatten(path: String, value: Value, cells: &mut Map<String, Value>) {
    match value {
        Value::Object(fields) => {
            let prefix = if path.is_empty() { path } else { path + "." };
            fields
                .into_iter()
                .for_each(|(key, value)| flatten(prefix.clone() + &key, value, cells));
        }
        Value::Array(_) => {}
        scalar => _ = cells.insert(path, scalar),
    }
}

fn cell(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        // A spreadsheet would take these for formulas.
        Some(Value::String(text)) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => {
            format!("'{text}")
        }
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn csv_has_a_column_for_every_field_and_keeps_text_as_text() {
        let rows = [json!({"trace": "=a,b", "bus": {"data": 1}}), json!({"bus": {"tag": 2}})];
        assert_eq!(csv(&rows).unwrap(), "trace,bus.data,bus.tag\n\"'=a,b\",1,\n,,2\n");
    }
}
