//! The stack that other libraries' threads have.

/// The bytes of stack of a thread that asks for no size, as PoCL's do. It follows `ulimit -s`.
#[cfg(unix)]
pub fn usual_bytes() -> usize {
    let (mut attributes, mut bytes) = (std::mem::MaybeUninit::uninit(), 0);
    // SAFETY: the first call fills the attributes in, and with these arguments none can fail.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_getstacksize(attributes.as_ptr(), &mut bytes);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    bytes
}

#[cfg(not(unix))]
pub fn usual_bytes() -> usize {
    1 << 20
}
