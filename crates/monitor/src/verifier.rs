//! The remote party of TrustVisor's Figure 4.

use crate::error::ensure;
use crate::firmware::instruction;
use crate::quote::{ModuleQuote, PlatformQuote};
use crate::{Digest, Format, Measurement, Nonce, Pcr, PcrValues, PublicKey, Rejection};

/// Checks that a module ran under a monitor on a platform. It needs three public values and no
/// monitor of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verifier {
    platform: PublicKey,
    firmware: Measurement,
    module: Measurement,
}

/// What a module is said to have done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Invocation {
    entry: Digest,
    input: Digest,
    output: Digest,
}

impl Invocation {
    /// It was entered at the routine named `entry` with `input`, and gave `output`.
    pub fn new(entry: &str, input: &[u8], output: &[u8]) -> Self {
        Self { entry: instruction(entry), input: Digest::of(input), output: Digest::of(output) }
    }
}

impl Verifier {
    /// A verifier that trusts this [identity key](crate::platform::Platform::identity), this
    /// [firmware](crate::Firmware::measurement) and this [module](crate::Image::measurement).
    pub fn new(platform: PublicKey, firmware: Measurement, module: Measurement) -> Self {
        Self { platform, firmware, module }
    }

    /// Checks that `invocation` took place after `nonce` was drawn, and gives the registers that
    /// the module chose to quote.
    ///
    /// # Hazard
    /// A verifier keeps no state. Draw a new nonce for every attestation.
    ///
    /// # Errors
    /// With the first check that fails.
    pub fn verify(
        &self,
        nonce: Nonce,
        invocation: &Invocation,
        platform_quote: &[u8],
        module_quote: &[u8],
    ) -> Result<PcrValues, Rejection> {
        let platform = PlatformQuote::open(platform_quote, &self.platform)?;
        ensure(platform.nonce == nonce, Rejection::Nonce(Format::PlatformQuote))?;
        ensure(platform.pcr17 == self.firmware.pcr_value(), Rejection::Firmware)?;

        let (module, key) = ModuleQuote::open(module_quote)?;
        ensure(platform.pcr18 == Digest::ZERO.extended(key.digest()), Rejection::IdentityKey)?;
        ensure(module.nonce == nonce, Rejection::Nonce(Format::ModuleQuote))?;

        // Figure 4 ends above, and so accepts any run of any module.
        ensure(module.pcrs.get(Pcr::R0) == Some(self.module.pcr_value()), Rejection::Module)?;
        ensure(module.entry == invocation.entry, Rejection::Entry)?;
        ensure(module.input == invocation.input, Rejection::Input)?;
        ensure(module.output == invocation.output, Rejection::Output)?;
        Ok(module.pcrs)
    }
}
