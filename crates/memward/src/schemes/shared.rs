//! Settings that several schemes have, and how they are read.

use memward_core::StampFormat;
use memward_mac::TagLen;

use crate::ConfigError;
use crate::scheme::*;

pub(super) const STAMP_BUFFER: Setting = Setting::bytes(
    "stamps.buffer",
    256,
    0..=16 << 20,
    "Trusted buffer that each table of stamps is read through; 0 for none",
);

pub(super) const STAMP_GROUP: Setting = Setting::bytes(
    "stamps.group",
    32,
    1..=4096,
    "Neighbouring stamps that are fetched into the buffer together",
);

pub(super) fn stamp_format(setup: &Setup, bits: u64) -> StampFormat {
    let size = |setting| setup.number(setting) as usize;
    StampFormat::new(bits as u32, size(&STAMP_BUFFER), size(&STAMP_GROUP))
}

/// The settings of one scheme's line tags.
pub(super) struct TagSettings {
    pub(super) len: Setting,
    pub(super) placement: Setting,
}

impl TagSettings {
    pub(super) const fn new(
        len: (&'static str, u64),
        placement: (&'static str, Placement),
    ) -> Self {
        let words: &[&str] = match placement.1 {
            Placement::Inline => &["inline", "separate", "sideband"],
            Placement::Sideband => &["sideband", "separate", "inline"],
            _ => &["separate", "inline", "sideband"],
        };
        let help =
            "Where a line's tag is: in a region of its own, behind the line, or in the ECC lanes";
        Self {
            len: Setting::bytes(len.0, len.1, 7..=16, "Length of a line's tag"),
            placement: Setting::choice(placement.0, words, help),
        }
    }

    /// Adds the regions of the lines and of their tags.
    pub(super) fn lay_out(
        &self,
        setup: &mut Setup,
    ) -> Result<(Region, Region, TagLen), ConfigError> {
        let len = TagLen::new(setup.number(&self.len) as usize)?;
        let placement = match setup.choice(&self.placement) {
            "inline" => Placement::Inline,
            "sideband" => Placement::Sideband,
            _ => Placement::Separate,
        };
        let (lines, tags) =
            setup.layout.add_tagged(setup.lines, setup.line.bytes(), len.bytes(), placement)?;
        Ok((lines, tags, len))
    }
}
