//! Replay protection with no tree: a group of lines shares one version, which stays on chip.
//!
//! A read needs no metadata but its tag. In return, a write-back re-encrypts its whole group.

use std::collections::BTreeMap;

use memward::ConfigError;
use memward::scheme::*;
use memward_encrypt::Pads;
use memward_mac::{LineMac, Pmac, TagLen};

pub(crate) static COARSE: Entry = Entry::new("coarse", "An on-chip version for each group", &build)
    .with_protection(Protection::new(Secrecy::Full, Detection::Caught, Detection::Caught))
    .with_settings(&[GROUP])
    .with_events(&[REENCRYPTED]);

const GROUP: Setting = Setting::number("coarse.group", 4, 1..=64, "Lines that share a version");
const REENCRYPTED: &str = "reencrypted_lines";
const TAG: usize = 8;

struct Coarse {
    lines: Region,
    tags: Region,
    pads: Pads,
    mac: Pmac,
    tag_len: TagLen,
    line: LineSize,
    group: u64,
    /// The version of each group that has been written.
    versions: BTreeMap<u64, Version>,
    writes: u64,
}

fn build(setup: &mut Setup) -> Result<Coarse, ConfigError> {
    let (line, group) = (setup.line, setup.number(&GROUP));
    let count = setup.lines.next_multiple_of(group);
    let (lines, tags) = setup.layout.add_tagged(count, line.bytes(), TAG, Placement::Inline)?;
    let pads = Pads::new(setup.keys.cipher("coarse pad")?, line);
    let mac = Pmac::new(setup.keys.cipher("coarse tag")?, line.bytes())?;
    let (tag_len, versions) = (TagLen::new(TAG)?, BTreeMap::new());
    Ok(Coarse { lines, tags, pads, mac, tag_len, line, group, versions, writes: 0 })
}

impl<T: Time> Scheme<T> for Coarse {
    fn fetch(
        &mut self,
        bus: &mut Bus<T>,
        _: &mut Cache,
        line: Line,
        into: &mut [u8],
        at: T,
    ) -> Result<Fetched<T>, Fault> {
        let version = self.versions.get(&(line.0 / self.group)).copied();
        let nonce = self.pads.nonce(line, version.unwrap_or(Version::UNWRITTEN));
        let (mut sealed, mut tag) = (vec![0; into.len()], [0; TAG]);
        let arrival = bus.read(&self.lines, line.0, &mut sealed, at)?;
        let stored = bus.read(&self.tags, line.0, &mut tag, at)?.last;

        // The version is at hand, so the pads are made while the line is on its way.
        let pads = bus.aes(Blocks::Parallel(self.line.blocks()), at);
        let usable = bus.xor(pads.max(arrival.last));
        let ready = Ready::new(usable, self.mac.meter(bus, 1, arrival, at).max(stored));
        if version.is_none() {
            into.fill(0);
        } else if self.tag_len.matches(&self.mac.tag(nonce, &sealed)?, &tag) {
            self.pads.apply(nonce, &sealed, into)?;
        } else {
            return Err(Fault::Tampered(Evidence::Line(line)));
        }
        Ok(Fetched::new(ready))
    }

    fn evict(
        &mut self,
        bus: &mut Bus<T>,
        cache: &mut Cache,
        line: Line,
        slot: Slot,
        at: T,
    ) -> Result<(), Fault> {
        let (group, mut members) = (line.0 / self.group, Vec::new());
        for member in (group * self.group..(group + 1) * self.group).map(Line) {
            let mut plain = cache.bytes(slot).to_vec();
            let ready = match member == line {
                true => at,
                false => self.fetch(bus, cache, member, &mut plain, at)?.ready.verified,
            };
            members.push((member, plain, ready));
        }

        self.writes = self.writes.checked_add(1).ok_or(Fault::Exhausted)?;
        let version = Version::new(self.writes);
        self.versions.insert(group, version);
        bus.count(REENCRYPTED, self.group - 1);
        let store = |(member, plain, ready): (_, Vec<_>, _)| {
            self.store(bus, member, version, &plain, ready)
        };
        // A group that is half written cannot be read again, so there is no retrying.
        members.into_iter().try_for_each(store).map_err(Fault::fatal)
    }

    fn heap_size(&self) -> usize {
        let versions = self.versions.len() * size_of::<(u64, Version)>();
        versions + self.pads.heap_size() + self.mac.heap_size()
    }
}

impl Coarse {
    fn store<T: Time>(
        &mut self,
        bus: &mut Bus<T>,
        line: Line,
        version: Version,
        plain: &[u8],
        at: T,
    ) -> Result<(), Fault> {
        let (nonce, mut sealed) = (self.pads.nonce(line, version), vec![0; plain.len()]);
        self.pads.apply(nonce, plain, &mut sealed)?;
        let tag = self.mac.tag(nonce, &sealed)?;
        let pads = bus.aes(Blocks::Parallel(self.line.blocks()), at);
        let encrypted = bus.xor(pads);
        let tagged = self.mac.meter(bus, 1, Arrival::at(encrypted), at);
        bus.write(&self.lines, line.0, &sealed, encrypted)?;
        bus.write(&self.tags, line.0, self.tag_len.truncate(&tag), tagged).map(drop)
    }
}

#[test]
fn it_keeps_its_claims_under_attack() {
    (0..100).for_each(|seed| memward_attack::Script::seeded(seed).assert(&COARSE));
}
