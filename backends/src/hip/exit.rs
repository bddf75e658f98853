//! The `renew-exiting-thread` workaround.
//!
//! HIP 6.3 and 6.4 give each thread that calls them an object, which a thread-local destructor frees
//! without clearing its pointer. Their exit handler, which runs after those destructors, uses the
//! exiting thread's object and frees it again. Only the thread that loaded the library is spared,
//! and a library cannot know which thread will exit. So an exit handler of ours, which runs between
//! the two, makes HIP take the exiting thread for a new one.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::driver::{Driver, Own};

/// The runtime, and the process that loaded it.
static WATCHED: OnceLock<(&'static Driver, u32)> = OnceLock::new();
static IS_OFF: AtomicBool = AtomicBool::new(false);

/// Call once HIP has registered its exit handler: the last one registered runs first.
pub(super) fn watch(driver: &'static Driver) {
    // 7.2 is the first release that is known to be sound again.
    let is_affected = ((6, 3)..(7, 2)).contains(&(driver.version.major, driver.version.minor));
    if is_affected && WATCHED.set((driver, std::process::id())).is_ok() {
        // SAFETY: the handler is a plain function that lives as long as the process.
        unsafe { libc::atexit(renew_thread) };
    }
}

pub(super) fn switch_off() {
    IS_OFF.store(true, Relaxed);
}

extern "C" fn renew_thread() {
    let Some(&(driver, process)) = WATCHED.get() else {
        return;
    };
    // HIP's own handler does nothing in a forked child.
    let is_needed = process == std::process::id() && !IS_OFF.load(Relaxed);
    // SAFETY: the symbol is used only as an address.
    let inside = unsafe { driver.library.optional::<*mut c_void>("hipGetDevice") };
    if let (true, Some(inside), Own::Hip(hip)) = (is_needed, inside, &driver.own) {
        // SAFETY: this thread's destructors have run, so nothing refers to its thread-locals. The
        // second call writes one integer, and has HIP make the thread's object again.
        unsafe {
            libc::dl_iterate_phdr(Some(reset_thread_locals), inside);
            _ = hip.get_device(&mut 0);
        }
    }
}

/// If `library` holds the address `inside`, gives this thread's thread-locals in it their first values.
unsafe extern "C" fn reset_thread_locals(
    library: *mut libc::dl_phdr_info,
    _size: usize,
    inside: *mut c_void,
) -> c_int {
    // SAFETY: the loader describes a library and its segments.
    let (library, segments) = unsafe {
        let count = (*library).dlpi_phnum.into();
        (
            &*library,
            std::slice::from_raw_parts((*library).dlpi_phdr, count),
        )
    };
    let of_kind = |kind| {
        segments
            .iter()
            .filter(move |segment| segment.p_type == kind)
    };
    let offset = (inside.addr() as u64).wrapping_sub(library.dlpi_addr);
    if !of_kind(libc::PT_LOAD).any(|segment| offset.wrapping_sub(segment.p_vaddr) < segment.p_memsz)
    {
        return 0;
    }
    // It is null if this thread has never used them.
    let block: *mut u8 = library.dlpi_tls_data.cast();
    if let Some(image) = of_kind(libc::PT_TLS).next().filter(|_| !block.is_null()) {
        let values = (library.dlpi_addr + image.p_vaddr) as *const u8;
        // SAFETY: the block is as long as the segment, of which the file holds the start.
        unsafe {
            block.write_bytes(0, image.p_memsz as usize);
            block.copy_from(values, image.p_filesz as usize);
        }
    }
    1
}
