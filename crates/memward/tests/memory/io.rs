//! `Read`, `Write` and `Seek`.

use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};

use memward::backend::OutOfBounds;
use memward::io::Cursor;
use memward::store::Shape;
use memward::{Address, Backend, Config, Error};

use crate::{store, support};

#[test]
fn a_memory_ends_like_a_slice() {
    let mut memory = support::sparse(&Config::new(10));
    let mut cursor = Cursor::new(&mut memory);
    assert_eq!(cursor.seek(SeekFrom::End(-4)).unwrap(), 6);
    assert_eq!(cursor.write_all(b"too long").unwrap_err().kind(), ErrorKind::WriteZero);
    assert_eq!(cursor.seek(SeekFrom::Current(-11)).unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(cursor.seek(SeekFrom::Current(-5)).unwrap(), 5);
    assert_eq!(std::io::read_to_string(&mut cursor).unwrap(), "\0too ");
    cursor.seek(SeekFrom::Start(u64::MAX)).unwrap();
    assert_eq!((cursor.read(&mut [0]).unwrap(), cursor.write(&[0]).unwrap()), (0, 0));
}

#[test]
fn a_store_grows_like_a_file_and_a_flush_commits() {
    let mut cursor = Cursor::new(store::sparse(&Shape::new(0).max_size(8)));
    cursor.seek(SeekFrom::Start(2)).unwrap();
    cursor.write_all(b"kept").unwrap();
    cursor.flush().unwrap();
    assert_eq!(cursor.write(b"lost").unwrap(), 2);

    let cursor = Cursor::new(store::reopen(cursor.into_inner()));
    assert_eq!(std::io::read_to_string(cursor).unwrap(), "\0\0kept");
}

#[test]
fn tampering_is_invalid_data_with_the_typed_error_inside() {
    let mut cursor = Cursor::new(support::sparse(&Config::new(10).cache(0)));
    cursor.write_all(b"secret").unwrap();
    cursor.get_mut().backend_mut().write(Address(0), b"forged").unwrap();
    let error = cursor.read(&mut [0]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidData);
    assert!(matches!(error.downcast::<Error<OutOfBounds>>(), Ok(Error::Tampered(_))));
}
