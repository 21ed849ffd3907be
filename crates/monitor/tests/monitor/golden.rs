//! Version 1 of each stored format, for good: it is written byte for byte, and read.

use memward::Key;
use memward_monitor::{Digest, Pcr, PcrValues, PublicKey, Report};

use crate::attestation::{NONCE, attest, verify};
use crate::rig::{Machine, image};
use crate::vault::Bank;

#[test]
fn sealed_blob() {
    let mut machine = Machine::new(1);
    let mut rig = machine.boot();
    let module = rig.load(&image("module"));
    let policy = PcrValues::new().with(Pcr::R7, Digest::ZERO);
    let blob = rig.inside(&module, move |module| module.seal(b"attack at dawn", policy)).unwrap();
    let golden = compare("blob", &blob);
    let data = rig.inside(&module, move |it| it.unseal(&golden, it.module().measurement));
    assert_eq!(&*data.unwrap(), b"attack at dawn");
}

#[test]
fn quotes() {
    let (platform, module) = attest(Machine::new(1).boot(), &image("module"), NONCE);
    verify(&compare("platform-quote", &platform), &compare("module-quote", &module)).unwrap();
}

#[test]
fn report() {
    let (issuer, module) = (Key::from_bytes(&[9; 32]), image("module").measurement());
    let report = Report::new("module", 3);
    let golden = compare("report", &report.sign(module, &issuer));
    assert_eq!(report.verify(&golden, &PublicKey::of(&issuer)), Ok(module));
}

#[test]
fn vault_copy() {
    let mut machine = Machine::new(1);
    let mut bank = Bank::open(&mut machine);
    bank.put(0, b"first").and_then(|()| bank.put(1, b"second")).unwrap();
    let golden = compare("vault-copy", &bank.rig.disk.state().writes.last().unwrap().1);

    let mut machine = Machine::with_counter(1, 6);
    machine.disk.state().bytes[..golden.len()].copy_from_slice(&golden);
    let mut bank = Bank::open(&mut machine);
    assert_eq!([0, 1].map(|client| bank.get(client).unwrap()), [&b"first"[..], b"second"]);
}

/// The bytes of the golden file `name`, which must be `made`.
fn compare(name: &str, made: &[u8]) -> Vec<u8> {
    let path = format!("{}/tests/golden/{name}-v1.bin", env!("CARGO_MANIFEST_DIR"));
    let golden = std::fs::read(&path).unwrap();
    assert_eq!(made, golden, "{path}");
    golden
}
