//! Keeps the program's locale from kernels, whose `printf` is the C library's.

/// Runs `job` in the C locale. The thread may run the program's own code afterwards.
#[cfg(unix)]
pub fn in_c_locale(job: impl FnOnce()) {
    use std::sync::LazyLock;

    struct Locale(libc::locale_t);
    // SAFETY: it is never changed or freed, so any thread may use it.
    unsafe impl Send for Locale {}
    // SAFETY: as for `Send`.
    unsafe impl Sync for Locale {}

    // SAFETY: the name ends in NUL, and there is no locale to start from.
    static C: LazyLock<Locale> = LazyLock::new(|| unsafe {
        let locale = libc::newlocale(libc::LC_NUMERIC_MASK, c"C".as_ptr(), std::ptr::null_mut());
        Locale(locale)
    });
    // SAFETY: the locale outlives the thread. A null one, after a failure, changes nothing.
    let before = unsafe { libc::uselocale(C.0) };
    job();
    // SAFETY: it is what the thread had.
    unsafe { libc::uselocale(before) };
}

/// Runs `job` in the C locale. The thread may run the program's own code afterwards.
#[cfg(windows)]
pub fn in_c_locale(job: impl FnOnce()) {
    use std::ffi::{c_char, c_int};

    const ENABLE_PER_THREAD_LOCALE: c_int = 1;
    const LC_ALL: c_int = 0;
    unsafe extern "C" {
        fn _configthreadlocale(mode: c_int) -> c_int;
        fn setlocale(category: c_int, name: *const c_char) -> *mut c_char;
    }
    // SAFETY: the name ends in NUL, and the locale is set only once it is this thread's own.
    let before = unsafe {
        let before = _configthreadlocale(ENABLE_PER_THREAD_LOCALE);
        if before != -1 {
            setlocale(LC_ALL, c"C".as_ptr());
        }
        before
    };
    job();
    if before != -1 {
        // SAFETY: it is the mode that the thread had.
        unsafe { _configthreadlocale(before) };
    }
}
