//! A flushed backend, and what a reader must be told to decode it.

use memward::scheme::{Entry, Value};

use super::crypto::{Key, little_endian};

pub(super) type Items<'a> = Vec<&'a [u8]>;

pub(super) struct Image<'a> {
    pub(super) entry: &'static Entry,
    pub(super) settings: &'a [(&'a str, Value)],
    pub(super) master: Key,
    pub(super) line: usize,
    pub(super) lines: usize,
    pub(super) rekeys: u64,
    pub(super) bytes: &'a [u8],
    /// The end of the regions taken so far.
    pub(super) end: usize,
}

impl<'a> Image<'a> {
    /// Takes the next region.
    pub(super) fn region(&mut self, count: usize, len: usize) -> Items<'a> {
        let start = self.end.next_multiple_of(if len.is_power_of_two() { len.max(64) } else { 64 });
        self.end = start + count * len;
        self.bytes[start..self.end].chunks(len).collect()
    }

    pub(super) fn stored_lines(&mut self) -> Items<'a> {
        self.region(self.lines, self.line)
    }

    /// Takes the lines and their tags, as the settings that start with `prefix` place them.
    pub(super) fn tagged_lines(&mut self, prefix: &str) -> (Items<'a>, Items<'a>) {
        let (line, tag) = (self.line, self.number(&format!("{prefix}.tag")));
        if self.setting(&format!("{prefix}.tag_placement")) == "inline".into() {
            return self
                .region(self.lines, line + tag)
                .iter()
                .map(|item| item.split_at(line))
                .unzip();
        }
        (self.stored_lines(), self.region(self.lines, tag))
    }

    pub(super) fn stamps(&mut self, bits: usize) -> Vec<u128> {
        let len = bits.div_ceil(8);
        let group = (self.number("stamps.group").min(self.number("stamps.buffer")) / len).max(1);
        self.region(self.lines.next_multiple_of(group), len)
            .into_iter()
            .map(little_endian)
            .collect()
    }

    pub(super) fn setting(&self, key: &str) -> Value {
        let set = self.settings.iter().find(|(known, _)| *known == key);
        set.map_or_else(|| self.entry.setting(key).unwrap().default_value(), |set| set.1.clone())
    }

    pub(super) fn number(&self, key: &str) -> usize {
        let Value::Number(number) = self.setting(key) else { panic!("{key} is no number") };
        number as usize
    }
}
