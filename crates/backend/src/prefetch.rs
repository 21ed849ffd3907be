//! A hint to the host's cache.

const HOST_LINE: usize = memward_core::AlignedBytes::ALIGNMENT;

/// Starts loading `items` into the host's cache.
#[inline]
pub(crate) fn prefetch<T>(items: &[T]) {
    let (Some(first), Some(last)) = (items.first(), items.last()) else { return };
    hint(first);
    hint(last);
    // Within a page, the hardware's own prefetcher is slow to start; past it, it has started.
    let mut offset = HOST_LINE;
    while offset + HOST_LINE < size_of_val(items).min(4096) {
        hint(&items[offset / size_of::<T>()]);
        offset += HOST_LINE;
    }
}

#[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
#[expect(unsafe_code)]
#[inline]
fn hint<T>(item: &T) {
    use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: SSE is enabled for this target, and a prefetch changes nothing that Rust can see.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(core::ptr::from_ref(item).cast()) }
}

#[cfg(not(all(target_arch = "x86_64", target_feature = "sse")))]
#[inline]
fn hint<T>(_: &T) {}
