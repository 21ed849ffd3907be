//! The formats of docs/cryptopage.md.

use super::crypto::{Key, big_endian, is_zero, nonce, words};
use super::image::Image;
use super::lines::Lines;

pub(super) fn decode(image: &mut Image) -> Lines {
    let (key, tag_len, per_group) = match image.entry.name() {
        "hide" => (image.master.derive("hide 1"), 0, 1),
        _ => (
            image.master.derive("cryptopage 1"),
            image.number("cryptopage.tag"),
            image.number("cryptopage.lines_per_mac"),
        ),
    };
    let (chunk_len, group_len) = (image.number("hide.chunk"), per_group * image.line);
    let (chunks, slots) = ((image.lines * image.line).div_ceil(chunk_len), chunk_len / group_len);
    let entry_len = if slots <= 256 { 1 } else { 2 };
    let record_len = 8 + (6 + slots * entry_len).next_multiple_of(16);
    let records = match tag_len {
        0 => image.region(chunks, record_len).concat(),
        _ => tree(image, key, chunks, record_len),
    };
    let stored = image.region(chunks * slots, group_len + tag_len);

    let mut lines = Vec::new();
    for (c, record) in records.chunks(record_len).take(chunks).enumerate() {
        let serial = big_endian(&record[1..8]);
        if serial == 0 {
            lines.extend(vec![None; slots * per_group]);
            continue;
        }
        let body =
            key.derive("record").counter_mode(nonce(serial, c * chunk_len / 16), &record[8..]);
        let [r, r_prime] =
            [&body[..3], &body[3..6]].map(|random| serial << 24 | big_endian(random));
        for (g, slot) in (c * slots..).zip(body[6..].chunks(entry_len).take(slots)) {
            let (sealed, tag) = stored[c * slots + big_endian(slot) as usize].split_at(group_len);
            assert!(key.derive("tag").cbc_mac(nonce(r, g), sealed).starts_with(tag), "group {g}");
            let plain = key.derive("pad").counter_mode(nonce(r_prime, g * group_len / 16), sealed);
            lines.extend(plain.chunks(image.line).map(|line| Some(line.to_vec())));
        }
    }
    lines
}

/// Checks every node below the root, and returns the records end to end.
fn tree(image: &mut Image, key: Key, chunks: usize, record_len: usize) -> Vec<u8> {
    let depth = chunks.next_power_of_two().ilog2().max(1) as usize;
    let leaves = image.region(chunks.div_ceil(2), 2 * record_len);
    let nodes = image.region(1 << (depth - 1), 32);
    let children = |i: usize, j: usize| match i == depth - 1 {
        true => ("tree leaves", leaves[j]),
        false => ("tree digests", nodes[(1 << i) + j]),
    };
    let mut level = children(0, 0).1.to_vec();
    for i in 1..depth {
        let len = if i == depth - 1 { 2 * record_len } else { 32 };
        let expand = |(j, node): (usize, &[u8])| {
            if is_zero(node) {
                return vec![0; len];
            }
            let (name, children) = children(i, j);
            assert_eq!(key.derive(name).pmac(children, words(i, j)), node, "node ({i}, {j})");
            children.to_vec()
        };
        level = level.chunks(16).enumerate().flat_map(expand).collect();
    }
    level
}
