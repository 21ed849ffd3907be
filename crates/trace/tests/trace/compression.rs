use std::io::Read;

use memward_trace::Options;

use crate::{assert_refused, read};

const TEXT: &[u8] = b"r 1000 8\nw 2000 4\ni 3000 2\n";

fn compressed(bytes: &[u8]) -> [(&'static str, Vec<u8>); 4] {
    let encoders: [(_, Box<dyn Read>); _] = [
        ("gzip", Box::new(flate2::read::GzEncoder::new(bytes, Default::default()))),
        ("xz", Box::new(liblzma::read::XzEncoder::new(bytes, 0))),
        ("bzip2", Box::new(bzip2::read::BzEncoder::new(bytes, Default::default()))),
        ("zstd", Box::new(zstd::stream::read::Encoder::new(bytes, 1).unwrap())),
    ];
    encoders.map(|(codec, mut encoder)| {
        let mut file = Vec::new();
        encoder.read_to_end(&mut file).unwrap();
        (codec, file)
    })
}

#[test]
fn every_member_of_a_stream_is_read() {
    for (codec, member) in compressed(TEXT) {
        assert_eq!(read(&member), read(TEXT), "{codec}");
        assert_eq!(read(member.repeat(3)), read(TEXT.repeat(3)), "{codec}");
    }
}

#[test]
fn zstd_may_start_with_a_skippable_frame() {
    let file = [b"\x50\x2a\x4d\x18\x01\0\0\0x", &compressed(TEXT)[3].1[..]].concat();
    assert_eq!(read(file), read(TEXT));
}

#[test]
fn a_stream_cut_anywhere_is_called_truncated() {
    for (codec, member) in compressed(TEXT) {
        let file = member.repeat(2);
        for length in (5..file.len()).filter(|&length| length != member.len()) {
            let offset = format!("offset {length}");
            assert_refused(&file[..length], &Options::default(), &[codec, &offset, "truncated"]);
        }
    }
}

#[test]
fn damage_is_reported() {
    for (codec, mut file) in compressed(TEXT) {
        file[4..].iter_mut().skip((codec == "xz").into()).for_each(|byte| *byte = 0xff);
        assert_refused(file, &Options::default(), &[codec, "damaged"]);
    }
}

#[test]
fn a_tar_archive_is_refused_by_name() {
    let mut archive = [&[0; 512], TEXT].concat();
    archive[..5].copy_from_slice(b"trace");
    archive[257..265].copy_from_slice(b"ustar  \0");
    assert_refused(&archive, &Options::default(), &["tar archive"]);
    for (_, file) in compressed(&archive) {
        assert_refused(file, &Options::default(), &["tar archive"]);
    }
}
