//! Two-level attestation.

use memward_monitor::platform::Platform;
use memward_monitor::{
    Digest, Format, Image, Invocation, Nonce, Pcr, PcrValues, Rejection, Verifier,
};

use crate::rig::{Machine, REVERSE, Rig, corruptions, firmware, image, script};

pub(crate) const NONCE: Nonce = Nonce([1; 32]);
const STALE: Nonce = Nonce([2; 32]);

/// The platform's quote and the module's, of a run from `input` to `output`.
pub(crate) fn attest(mut rig: Rig, image: &Image, nonce: Nonce) -> (Vec<u8>, Vec<u8>) {
    let entry = rig.load(image).layout.entries[0];
    script(move |module| {
        module.extend(Pcr::R3, Digest::of(b"quoted"));
        module.extend(Pcr::R4, Digest::of(b"not quoted"));
        Ok(module.quote(nonce, &[Pcr::R3], b"output"))
    });
    (rig.monitor.platform_quote(nonce).unwrap(), rig.invoke(entry, b"input").unwrap())
}

pub(crate) fn verify(platform: &[u8], module: &[u8]) -> Result<PcrValues, Rejection> {
    verifier().verify(NONCE, &Invocation::new("scripted", b"input", b"output"), platform, module)
}

#[test]
fn a_true_run_is_accepted_with_register_0_and_those_chosen() {
    let (platform, module) = genuine();
    let expected = PcrValues::new()
        .with(Pcr::R0, image("module").measurement().pcr_value())
        .with(Pcr::R3, Digest::ZERO.extended(Digest::of(b"quoted")));
    assert_eq!(verify(&platform, &module), Ok(expected));
}

#[test]
fn a_changed_module_is_refused() {
    for changed in [image("modulE"), image("module").entry(REVERSE)] {
        let (platform, module) = attest(Machine::new(1).boot(), &changed, NONCE);
        assert_eq!(verify(&platform, &module), Err(Rejection::Module));
    }
}

#[test]
fn a_stale_nonce_is_refused_at_either_level() {
    let (fresh, stale) = (genuine(), attest(Machine::new(1).boot(), &image("module"), STALE));
    assert_eq!(verify(&stale.0, &fresh.1), Err(Rejection::Nonce(Format::PlatformQuote)));
    assert_eq!(verify(&fresh.0, &stale.1), Err(Rejection::Nonce(Format::ModuleQuote)));
}

#[test]
fn a_changed_input_output_or_entry_point_is_refused() {
    let (platform, module) = genuine();
    for (invocation, rejection) in [
        (Invocation::new("scripted", b"inpuT", b"output"), Rejection::Input),
        (Invocation::new("scripted", b"input", b"outpuT"), Rejection::Output),
        (Invocation::new("scripted", b"inputo", b"utput"), Rejection::Input),
        (Invocation::new("reverse", b"input", b"output"), Rejection::Entry),
    ] {
        assert_eq!(verifier().verify(NONCE, &invocation, &platform, &module), Err(rejection));
    }
}

#[test]
fn another_platform_or_firmware_is_refused_at_either_level() {
    let genuine = genuine();
    let elsewhere = attest(Machine::new(2).boot(), &image("module"), NONCE);
    let patched = attest(Machine::new(1).boot_build("patched"), &image("module"), NONCE);
    assert_eq!(verify(&elsewhere.0, &elsewhere.1), Err(Rejection::Forged(Format::PlatformQuote)));
    assert_eq!(verify(&patched.0, &patched.1), Err(Rejection::Firmware));
    assert_eq!(verify(&genuine.0, &elsewhere.1), Err(Rejection::IdentityKey));
    assert_eq!(verify(&genuine.0, &patched.1), Err(Rejection::IdentityKey));
}

#[test]
fn a_platform_that_launched_nothing_cannot_be_extended_into_looking_launched() {
    let mut platform = Machine::new(1).platform;
    let module = genuine().1;
    platform.extend(Digest::of(&module[5..37])).unwrap();
    assert_eq!(verify(&platform.quote(NONCE).unwrap(), &module), Err(Rejection::Firmware));
}

#[test]
fn corrupt_or_swapped_quotes_are_refused() {
    let ((platform, module), verifier) = (genuine(), verifier());
    let invocation = Invocation::new("scripted", b"input", b"output");
    let refused = |a: &[u8], b: &[u8]| verifier.verify(NONCE, &invocation, a, b).is_err();
    assert!(corruptions(&platform).all(|platform| refused(&platform, &module)));
    assert!(corruptions(&module).all(|module| refused(&platform, &module)));
    assert_eq!(verify(&module, &platform), Err(Rejection::Malformed(Format::PlatformQuote)));
    assert_eq!(verify(&platform, &platform), Err(Rejection::Malformed(Format::ModuleQuote)));
}

fn genuine() -> (Vec<u8>, Vec<u8>) {
    attest(Machine::new(1).boot(), &image("module"), NONCE)
}

fn verifier() -> Verifier {
    let platform = Machine::new(1).platform.identity();
    Verifier::new(platform, firmware("test").measurement(), image("module").measurement())
}
