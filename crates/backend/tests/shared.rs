//! `SharedMemory` with a second process on the other side. This is a binary of its own because a
//! child that is being started shares the file locks of other tests.

use std::env;
use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use memmap2::MmapRaw;
use memward_backend::SharedMemory;
use memward_core::{Address, Backend};

/// Makes the test's program the other side of the file that it names.
const OTHER_SIDE: &str = "MEMWARD_TEST_OTHER_SIDE";

const QUESTION: Address = Address(3);
const ANSWER: Address = Address(29);
/// The other side keeps filling these bytes with one value after another.
const CHURN: Address = Address(64);

#[test]
fn two_processes_see_each_other_s_bytes_and_no_word_is_torn() {
    if let Some(path) = env::var_os(OTHER_SIDE) {
        return with_mapping(path.as_ref(), other_side);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(4096).unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    let mut other = command.env(OTHER_SIDE, file.path()).stdout(Stdio::null()).spawn().unwrap();
    with_mapping(file.path(), our_side);
    assert!(other.wait().unwrap().success());
}

fn our_side(shared: &mut SharedMemory) {
    assert_eq!(shared.size(), 4096);
    shared.write(QUESTION, b"who goes there?").unwrap();
    until(|| read(shared, ANSWER) == *b"another process");

    let (mut last, mut changes) = ([0; 1024], 0);
    until(|| {
        let bytes = read(shared, CHURN);
        let mut words = bytes.chunks(size_of::<usize>());
        assert!(words.all(|word| word.iter().all(|&byte| byte == word[0])));
        changes += u32::from(std::mem::replace(&mut last, bytes) != bytes);
        changes == 20
    });
    shared.write(QUESTION, b"that will do").unwrap();
}

fn other_side(shared: &mut SharedMemory) {
    until(|| read(shared, QUESTION) == *b"who goes there?");
    shared.write(ANSWER, b"another process").unwrap();
    let mut value = 0u8;
    until(|| {
        value = value.wrapping_add(1);
        shared.write(CHURN, &[value; 1024]).unwrap();
        read(shared, QUESTION) == *b"that will do"
    });
}

#[expect(unsafe_code, reason = "the constructor under test")]
fn with_mapping(path: &Path, work: fn(&mut SharedMemory)) {
    let file = File::options().read(true).write(true).open(path).unwrap();
    let mapping = MmapRaw::map_raw(&file).unwrap();
    // SAFETY: the mapping starts on a page, outlives `work`, and is not used otherwise.
    work(&mut unsafe { SharedMemory::from_raw_parts(mapping.as_mut_ptr(), mapping.len()) });
}

fn read<const N: usize>(shared: &mut SharedMemory, at: Address) -> [u8; N] {
    let mut bytes = [0; N];
    shared.read(at, &mut bytes).unwrap();
    bytes
}

/// Gives up in the end, so that neither side outlives a failure of the other for long.
fn until(mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < Duration::from_secs(120), "the other side is silent");
    }
}
