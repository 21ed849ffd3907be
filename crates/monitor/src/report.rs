//! Signed reports, by which one module can trust another that was built after it.

use alloc::vec::Vec;

use memward::Key;

use crate::error::ensure;
use crate::signature::KeyPair;
use crate::{Digest, Format, Measurement, PublicKey, Rejection};

/// The subject of an issuer's signed report: a release of a named module.
///
/// A module that holds the issuer's key among its constants learns from a report which measurement
/// to [authenticate](crate::Context::authenticate).
///
/// ```
/// use memward::Key;
/// use memward_monitor::{Image, PublicKey, Report};
///
/// let issuer = Key::generate(&mut getrandom::SysRng)?;
/// let logger = Image::new(0).constants(b"logger, third release").measurement();
/// let signed = Report::new("logger", 3).sign(logger, &issuer);
///
/// assert_eq!(Report::new("logger", 2).verify(&signed, &PublicKey::of(&issuer)), Ok(logger));
/// assert!(Report::new("logger", 4).verify(&signed, &PublicKey::of(&issuer)).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Report {
    name: Digest,
    release: u64,
}

impl Report {
    /// The module called `name`, at `release`.
    pub fn new(name: &str, release: u64) -> Self {
        Self { name: Digest::of(name.as_bytes()), release }
    }

    /// Says, under the private key `issuer`, that this release measures as `module`.
    pub fn sign(&self, module: Measurement, issuer: &Key) -> Vec<u8> {
        let fields = [&self.name.0[..], &self.release.to_le_bytes(), &module.0.0].concat();
        KeyPair::new(issuer).sign([Format::Report.header(), fields].concat())
    }

    /// The measurement in `signed`, if `issuer` signed it for this release or a later one.
    ///
    /// # Errors
    /// If it is malformed or forged, or for another name or an earlier release.
    pub fn verify(&self, signed: &[u8], issuer: &PublicKey) -> Result<Measurement, Rejection> {
        let mut fields = issuer.open(Format::Report, signed)?;
        let (name, release) = (fields.digest()?, u64::from_le_bytes(fields.array()?));
        let module = Measurement(fields.digest()?);
        fields.finish()?;
        ensure(name == self.name && release >= self.release, Rejection::Subject)?;
        Ok(module)
    }
}
