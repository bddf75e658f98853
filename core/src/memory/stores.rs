//! Two ways for one core to copy bytes.

#[derive(Clone, Copy)]
pub enum Stores {
    Cached,
    /// Past the caches, where the processor can. No line is fetched only to be overwritten, and a
    /// device that reads the bytes need not collect them from the cores.
    Streaming,
}

impl Stores {
    /// # Safety
    /// As for `std::ptr::copy_nonoverlapping`.
    pub unsafe fn copy(self, from: *const u8, to: *mut u8, len: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                #[cfg(target_arch = "x86_64")]
                Self::Streaming => stream(from, to, len),
                _ => to.copy_from_nonoverlapping(from, len),
            }
        }
    }
}

/// # Safety
/// As for `std::ptr::copy_nonoverlapping`.
#[cfg(target_arch = "x86_64")]
unsafe fn stream(from: *const u8, to: *mut u8, len: usize) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};

    type Line = [__m128i; 4];
    const LINE: usize = size_of::<Line>();

    let start: usize = (to.addr().wrapping_neg() % LINE).min(len);
    let end: usize = len - (len - start) % LINE;
    // SAFETY: every offset is below `len`, and each line of the target is aligned. The fence orders
    // the streamed bytes before whatever tells another thread or the device of them.
    unsafe {
        to.copy_from_nonoverlapping(from, start);
        for offset in (start..end).step_by(LINE) {
            let line: Line = from.add(offset).cast::<Line>().read_unaligned();
            for (index, part) in line.into_iter().enumerate() {
                _mm_stream_si128(to.add(offset).cast::<__m128i>().add(index), part);
            }
        }
        _mm_sfence();
        (to.add(end)).copy_from_nonoverlapping(from.add(end), len - end);
    }
}

#[cfg(test)]
mod tests {
    use super::Stores;

    #[test]
    fn a_streaming_copy_moves_exactly_its_bytes_at_any_alignment() {
        let from: Vec<u8> = (0..=250).collect();
        for (offset, len) in (0..64).flat_map(|offset| (0..200).map(move |len| (offset, len))) {
            let (source, mut to) = (&from[offset % 3..][..len], [255; 300]);
            let mut expected = to;
            expected[offset..][..len].copy_from_slice(source);
            // SAFETY: two distinct arrays, each with at least `len` bytes from there on.
            unsafe { Stores::Streaming.copy(source.as_ptr(), to[offset..].as_mut_ptr(), len) };
            assert_eq!(to, expected, "{len} bytes at {offset}");
        }
    }
}
