//! From bytes to a reader: which format they are in, or what they are instead.

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::binary::{champsim, gem5};
use crate::error::excerpt;
use crate::input::{BLOCK, Counter, Input, peek};
use crate::source::{Skips, Source};
use crate::text::{self, Dialect};
use crate::{ErrorKind, Format, Options, compression};

/// Opens a reader of the format that `options` names, or else of the one that fits the first block.
pub(crate) fn open(
    input: Input,
    consumed: &Counter,
    options: &Options,
) -> Result<(Format, Box<dyn Source>), ErrorKind> {
    let (head, input) = peek(compression::decompress(input, consumed)?, BLOCK)?;
    refuse_archive(&head)?;
    let skips = Skips::new(options.skip_bad_lines);
    let format = options.format.or_else(|| binary_format(&head));
    let source: Box<dyn Source> = match format {
        Some(Format::Gem5) => Box::new(gem5::Reader::new(input, skips)?),
        Some(Format::ChampSim) => Box::new(champsim::STANDARD.reader(input)),
        Some(Format::ChampSimCloudSuite) => Box::new(champsim::CLOUDSUITE.reader(input)),
        _ => return open_text(input, format, skips),
    };
    Ok((format.expect("a binary format was matched"), source))
}

fn open_text(
    input: Input,
    named: Option<Format>,
    skips: Skips,
) -> Result<(Format, Box<dyn Source>), ErrorKind> {
    let input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let (head, input) = peek(Box::new(input), BLOCK)?;
    refuse_coordinates(&head)?;
    let dialect = match text::DIALECTS.iter().find(|dialect| Some(dialect.format) == named) {
        Some(dialect) => dialect,
        None => best_dialect(&head)?,
    };
    Ok((dialect.format, (dialect.open)(input, skips)))
}

fn binary_format(head: &[u8]) -> Option<Format> {
    if gem5::fits(head) {
        Some(Format::Gem5)
    } else if champsim::STANDARD.fits(head) {
        Some(Format::ChampSim)
    } else {
        // Tried second: a run of standard records that all load also passes for these.
        champsim::CLOUDSUITE.fits(head).then_some(Format::ChampSimCloudSuite)
    }
}

/// The text format that reads the most lines of `head`.
fn best_dialect(head: &[u8]) -> Result<&'static Dialect, ErrorKind> {
    let fits: Vec<_> = text::DIALECTS.iter().map(|dialect| (dialect, dialect.fit(head))).collect();
    let most = fits.iter().map(|(_, fit)| fit.records).max().unwrap_or(0);
    // A stray line of any text may pass for a record, so a fifth of the lines must.
    let best =
        fits.iter().filter(|(_, fit)| most > 0 && fit.records == most && fit.bad <= 4 * most);
    match best.map(|&(dialect, _)| dialect).collect::<Vec<_>>()[..] {
        [] => Err(unrecognised(head)),
        [dialect] => Ok(dialect),
        ref tied => {
            Err(ErrorKind::Ambiguous { formats: tied.iter().map(|tie| tie.format).collect() })
        }
    }
}

fn unrecognised(head: &[u8]) -> ErrorKind {
    if head.contains(&0) {
        return not_a_trace(
            "binary data in no known format; it may be from a ChampSim fork with another record \
             size, or UTF-16 text without a byte-order mark",
        );
    }
    let (number, line) = match text::first_content(head) {
        None if head.len() < BLOCK => return ErrorKind::Empty,
        None => {
            return not_a_trace(
                "no record in the first 64 KiB; name the format with --trace-format",
            );
        }
        Some((_, [b'=', b'=', b'0'..=b'9', ..])) => {
            return not_a_trace(
                "a Valgrind log with no trace; record with --tool=lackey --trace-mem=yes",
            );
        }
        Some(content) => content,
    };
    let table = match line.iter().any(|byte| b",;".contains(byte)) {
        true => " (a csv header must name op and address, and misspell no column)",
        false => "",
    };
    let names: Vec<_> = Format::ALL.iter().map(|format| format.name()).collect();
    not_a_trace(&format!(
        "text in no known format, starting at line {number} with {}{table}; name one of {} \
         with --trace-format to learn why it does not fit",
        excerpt(line),
        names.join(", "),
    ))
}

fn refuse_archive(head: &[u8]) -> Result<(), ErrorKind> {
    const TAR_MAGIC_OFFSET: usize = 257;
    let tar_magic = head.get(TAR_MAGIC_OFFSET..).unwrap_or_default();
    if tar_magic.starts_with(b"ustar\0") || tar_magic.starts_with(b"ustar  \0") {
        Err(not_a_trace("a tar archive, not a trace; unpack it with `tar -xf` first"))
    } else if head.starts_with(b"PK\x03\x04") {
        Err(not_a_trace("a zip archive or a workbook, not a trace; unpack it or save it as CSV"))
    } else if head.starts_with(b"version https://git-lfs") {
        Err(not_a_trace("a Git LFS pointer, not a trace; fetch the file with `git lfs pull`"))
    } else {
        Ok(())
    }
}

/// Ramulator 2's ReadWriteTrace has lines such as `R 0,1,2,3,400,8`.
fn refuse_coordinates(head: &[u8]) -> Result<(), ErrorKind> {
    let Some((_, [b'R' | b'W', b' ' | b'\t', vector @ ..])) = text::first_content(head) else {
        return Ok(());
    };
    let mut parts = vector.split(|&byte| byte == b',').map(<[u8]>::trim_ascii);
    if parts.clone().count() < 3 || !parts.all(|part| part.iter().all(u8::is_ascii_digit)) {
        return Ok(());
    }
    Err(not_a_trace(
        "a Ramulator 2 ReadWriteTrace, which holds DRAM coordinates and no addresses; use a \
         LoadStoreTrace (ramulator-ldst) or a processor trace (ramulator-cpu)",
    ))
}

fn not_a_trace(cause: &str) -> ErrorKind {
    ErrorKind::NotATrace { cause: cause.to_owned() }
}
