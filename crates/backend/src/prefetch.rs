//! A hint to the host's cache.

/// The host's cache line.
pub(crate) const HOST_LINE: usize = 64;

/// Starts loading `bytes` into the host's cache.
#[inline]
pub(crate) fn prefetch(bytes: &[u8]) {
    // A sequential reader is followed by the hardware's own prefetcher after a few lines.
    let head = &bytes[..bytes.len().min(8 * HOST_LINE)];
    head.iter().step_by(HOST_LINE).chain(head.last()).for_each(hint);
}

#[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
#[expect(unsafe_code)]
#[inline]
fn hint(byte: &u8) {
    use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: SSE is enabled for this target, and a prefetch changes nothing that Rust can see.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(core::ptr::from_ref(byte).cast()) }
}

#[cfg(not(all(target_arch = "x86_64", target_feature = "sse")))]
#[inline]
fn hint(_: &u8) {}
