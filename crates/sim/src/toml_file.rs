//! What machine files and experiment files have in common.

use std::fs::File;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

const MAX_LEN: u64 = 1 << 20;

pub(crate) fn read(file: File) -> Result<String, String> {
    let mut bytes = Vec::new();
    let decoded = DecodeReaderBytesBuilder::new().build(file);
    decoded.take(MAX_LEN + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    match bytes.len() as u64 > MAX_LEN {
        true => Err("the file may be at most 1 MiB long".into()),
        false => Ok(String::from_utf8_lossy(&bytes).into_owned()),
    }
}

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        format!("line {line}: {}", error.message().trim_end())
    })
}

/// Each value that is no table, under its dotted key.
pub(crate) fn leaves(table: &Table) -> Vec<(String, &Value)> {
    let mut found = Vec::new();
    for (key, value) in table {
        match value.as_table().map(leaves) {
            Some(inner) => found.extend(inner.into_iter().map(|(k, v)| (format!("{key}.{k}"), v))),
            None => found.push((key.clone(), value)),
        }
    }
    found
}

/// A value as a user would type it on the command line.
pub(crate) fn typed(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
