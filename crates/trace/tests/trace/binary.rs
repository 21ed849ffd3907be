use memward_trace::Kind::{Fetch, Read, Write};
use memward_trace::{Format, Options};
use prost::encoding::encode_varint;

use crate::{accesses, assert_refused, named, open, read, records, skipping};

/// A ChampSim instruction at 0x400 that writes and reads these registers, and loads.
pub(crate) fn instruction(written: &[u8], read: &[u8], loads: &[u64]) -> Vec<u8> {
    let loads: Vec<_> = loads.iter().flat_map(|load| load.to_le_bytes()).collect();
    record(64, &[(1, &[4]), (10, written), (12, read), (32, &loads)])
}

/// A gem5 trace with these commands, addresses, sizes and flags.
pub(crate) fn gem5(packets: &[[u64; 4]]) -> Vec<u8> {
    let mut file = b"gem5\x05\x0a\x01x\x18\x01".to_vec();
    for packet in packets {
        let mut message = vec![1 << 3, 1];
        for (field, &value) in (2..).zip(packet) {
            message.push(field << 3);
            encode_varint(value, &mut message);
        }
        file.push(message.len() as u8);
        file.extend(message);
    }
    file
}

fn record(size: usize, fields: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![0; size];
    for (offset, field) in fields {
        bytes[*offset..][..field.len()].copy_from_slice(field);
    }
    bytes
}

/// What each read of a ChampSim trace waits for.
fn dependences(instructions: &[Vec<u8>]) -> Vec<Vec<usize>> {
    let records = records(&mut open(instructions.concat(), &Options::default()).unwrap()).unwrap();
    let reads = records.iter().filter(|record| record.kind == Read);
    reads.map(|read| read.waits_for.distances().collect()).collect()
}

#[test]
fn both_champsim_layouts_are_told_apart() {
    // The address starts like a UTF-16 byte-order mark.
    let start: (_, &[u8]) = (0, &[0xff, 0xfe]);
    let standard = record(64, &[start, (24, &[3]), (32, &[1]), (56, &[2])]);
    let cloudsuite = record(96, &[start, (48, &[3]), (56, &[1]), (80, &[2])]);
    let expected = [(Fetch, 0xfeff, 1, 1), (Read, 1, 1, 0), (Read, 2, 1, 0), (Write, 3, 1, 0)];
    for count in [1, 2, 3, 1500] {
        assert_eq!(read(standard.repeat(count)), (Format::ChampSim, expected.repeat(count)));
        assert_eq!(
            read(cloudsuite.repeat(count)),
            (Format::ChampSimCloudSuite, expected.repeat(count))
        );
    }
}

#[test]
fn champsim_faults_are_named_by_offset() {
    let (good, options) = (instruction(&[], &[], &[]).repeat(20), Options::default());
    assert_refused(&good[..1250], &options, &["offset 1216", "truncated"]);
    assert_refused([&good[..], &[0; 64]].concat(), &options, &["offset 1280", "is zero"]);
    assert_refused([&good[..], &[2; 64]].concat(), &options, &["offset 1280", "branch flag"]);
    let fork = record(72, &[(1, &[4])]).repeat(64);
    assert_refused(&fork, &options, &["fork"]);
    assert_refused(&fork, &named(Format::ChampSim), &["offset 64", "fork"]);
}

#[test]
fn a_load_waits_for_the_loads_behind_its_registers() {
    let program = [
        instruction(&[1], &[], &[0x10]),
        instruction(&[2], &[], &[0x20]),
        instruction(&[3], &[1, 2], &[]),
        instruction(&[4], &[3], &[0x30, 0x40]),
        instruction(&[3], &[], &[]),
        instruction(&[], &[3], &[0x50]),
        instruction(&[], &[4], &[0x60]),
    ];
    assert_eq!(dependences(&program), [&[][..], &[], &[1, 2], &[2, 3], &[], &[2, 3]]);
}

#[test]
fn pops_do_not_wait_for_each_other() {
    let pop = instruction(&[6, 1], &[6], &[0x10]);
    assert_eq!(dependences(&[pop.clone(), pop]), [[]; 2]);
}

#[test]
fn a_load_is_forgotten_after_64_others() {
    let mut program = vec![instruction(&[], &[1], &[0x20]); 66];
    program[0] = instruction(&[1], &[], &[0x10]);
    assert_eq!(dependences(&program)[64..], [&[64][..], &[]]);
}

#[test]
fn gem5_packets_are_read_across_blocks() {
    let packets = [[1, 0x41, 8, 0], [25, 1 << 40, 64, 0x100], [7, 0x80, 64, 0]];
    let expected = [(Read, 0x41, 8, 0), (Fetch, 1 << 40, 64, 0), (Write, 0x80, 64, 0)];
    assert_eq!(read(gem5(&packets.repeat(5000))), (Format::Gem5, expected.repeat(5000)));
}

#[test]
fn gem5_faults_are_named_by_offset() {
    let (file, options) = (gem5(&[[1, 64, 8, 0], [99, 64, 8, 0]]), Options::default());
    assert_refused(&file, &options, &["offset 21", "command 99", "versions"]);
    assert_refused(&file[..25], &options, &["offset 21", "truncated"]);
    assert_refused([&file[..21], &[0xff; 12]].concat(), &options, &["offset 21", "limit"]);
    assert_refused("r 40 8\n", &named(Format::Gem5), &["offset 0", "gem5"]);

    let mut trace = open(file, &skipping()).unwrap();
    assert_eq!((accesses(&mut trace).len(), trace.skipped_lines()), (1, 1));
}
