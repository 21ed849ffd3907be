//! Short copies.

/// `copy_from_slice`, without a call for the usual lengths of a tag, a line and a counter node.
///
/// The library's copy also moves bytes in other widths than the cipher loads them in, and such a
/// load has to wait for every earlier store to reach the host's cache.
///
/// # Panics
/// If the lengths differ.
#[inline(always)]
pub fn copy(into: &mut [u8], from: &[u8]) {
    if !(exactly::<64>(into, from) || exactly::<8>(into, from) || exactly::<72>(into, from)) {
        into.copy_from_slice(from);
    }
}

#[inline(always)]
fn exactly<const LEN: usize>(into: &mut [u8], from: &[u8]) -> bool {
    let pair = into.as_mut_array::<LEN>().zip(from.as_array());
    pair.map(|(into, from)| *into = *from).is_some()
}
