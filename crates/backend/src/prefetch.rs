//! A hint to the host's cache.

const HOST_LINE: usize = memward_core::AlignedBytes::ALIGNMENT;

/// Starts loading `items` into the host's cache.
#[inline]
pub(crate) fn prefetch<T>(items: &[T]) {
    // Past a page, the hardware's own prefetcher has started.
    let items = &items[..items.len().min(4096 / size_of::<T>())];
    // Each line of the host once: a second hint takes the place of another line's.
    let mut index = 0;
    while let Some(item) = items.get(index) {
        hint(item);
        let rest_of_line = HOST_LINE - core::ptr::from_ref(item).addr() % HOST_LINE;
        index += rest_of_line.div_ceil(size_of::<T>());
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
