//! A hint that memory will be read soon. It changes no result, so its safe twin does nothing.
#![allow(unsafe_code)]

/// How many items ahead of its use a loop should ask for one.
pub const LOOKAHEAD: usize = 24;

/// Asks for every line of the cache that `item` lies in, if there is one.
#[inline(always)]
pub fn prefetch<T>(item: Option<&T>) {
    item.into_iter().for_each(|item| prefetch_at(std::slice::from_ref(item), 0));
}

/// The same for an item of a list. An index past its end does no harm.
#[inline(always)]
pub fn prefetch_at<T>(list: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let (start, size) = (list.as_ptr().wrapping_add(index).cast::<i8>(), size_of::<T>());
        for line in 0..size.div_ceil(64) + usize::from(size > align_of::<T>()) {
            let offset = (64 * line).min(size - 1);
            // SAFETY: every x86-64 processor has SSE, and a prefetch reads nothing and cannot fault.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(offset)) }
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (list, index);
}
