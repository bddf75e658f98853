//! The functions of the C library and of libdrm through which AMD's runtime reaches the kernel.
//!
//! Each has the contract of the function that it stands in for. On x86-64 a variadic argument is
//! passed like any other, so `open` and `ioctl` just declare theirs.

use std::ffi::{CStr, c_char, c_int, c_uint, c_ulong, c_void};
use std::mem::{transmute, zeroed};
use std::sync::OnceLock;

use crate::clock;
use crate::driver::{self, topology};

/// The identity of the one empty file that stands for `/dev/kfd` and all render nodes.
static DEVICE_FILE: OnceLock<(c_int, Option<(u64, u64)>)> = OnceLock::new();

fn identity(file: c_int) -> Option<(u64, u64)> {
    // SAFETY: zeros are a valid `stat`, and the call writes one.
    unsafe {
        let mut status: libc::stat = zeroed();
        (libc::fstat(file, &raw mut status) == 0).then_some((status.st_dev, status.st_ino))
    }
}

fn open_device() -> c_int {
    let (file, _) = DEVICE_FILE.get_or_init(|| {
        // SAFETY: the name ends in NUL.
        let file = unsafe { libc::memfd_create(c"simulated-gpu".as_ptr(), libc::MFD_CLOEXEC) };
        (file, identity(file))
    });
    // SAFETY: the call takes only numbers.
    unsafe { libc::fcntl(*file, libc::F_DUPFD_CLOEXEC, 0) }
}

fn is_device(file: c_int) -> bool {
    file >= 0 && (DEVICE_FILE.get()).is_some_and(|(_, ours)| identity(file) == *ours)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    // SAFETY: the caller passes a C string.
    let name = unsafe { CStr::from_ptr(path) }.to_bytes();
    if name == b"/dev/kfd" || name.starts_with(b"/dev/dri/renderD") {
        return open_device();
    }
    // SAFETY: the arguments are the caller's.
    unsafe { libc::openat(libc::AT_FDCWD, path, flags, mode) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fopen(path: *const c_char, mode: *const c_char) -> *mut libc::FILE {
    // SAFETY: the caller passes C strings.
    unsafe { libc::fopen64(topology::redirect(CStr::from_ptr(path)).as_ptr(), mode) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opendir(path: *const c_char) -> *mut libc::DIR {
    type Opendir = unsafe extern "C" fn(*const c_char) -> *mut libc::DIR;
    // SAFETY: the next `opendir` is the C library's, and the caller passes a C string.
    unsafe {
        let real = libc::dlsym(libc::RTLD_NEXT, c"opendir".as_ptr());
        transmute::<*mut c_void, Opendir>(real)(topology::redirect(CStr::from_ptr(path)).as_ptr())
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(file: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    // SAFETY: the caller passes the argument that the request takes.
    unsafe {
        if !is_device(file) {
            return libc::syscall(libc::SYS_ioctl, file, request, argument) as c_int;
        }
        match driver::call(request as u32, argument) {
            Ok(()) => 0,
            Err(errno) => {
                *libc::__errno_location() = errno;
                -1
            }
        }
    }
}

/// A device's memory is this process's, so it must be accessible even where the host's is not.
#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    address: *mut c_void,
    len: usize,
    mut protection: c_int,
    mut flags: c_int,
    mut file: c_int,
    mut offset: libc::off_t,
) -> *mut c_void {
    let is_ours = is_device(file);
    if is_ours {
        protection = libc::PROT_READ | libc::PROT_WRITE;
        flags &= libc::MAP_FIXED;
        flags |= libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        (file, offset) = (-1, 0);
    }
    // SAFETY: the place and the length are the caller's.
    unsafe {
        let mapped = libc::syscall(
            libc::SYS_mmap,
            address,
            len,
            protection,
            flags,
            file,
            offset,
        ) as _;
        // Page faults would take most of a large fill's time.
        if is_ours && len >= 1 << 30 && mapped != libc::MAP_FAILED {
            libc::madvise(mapped, len, libc::MADV_HUGEPAGE);
        }
        mapped
    }
}

#[unsafe(export_name = "drmOpenRender")]
extern "C" fn open_render_node(_minor: c_int) -> c_int {
    open_device()
}

/// A device's handle is its file's number.
#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_device_initialize(
    file: c_int,
    major: *mut u32,
    minor: *mut u32,
    device: *mut usize,
) -> c_int {
    // SAFETY: the caller passes room for each.
    unsafe { (*major, *minor, *device) = (3, 60, file as usize) };
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_deinitialize(_device: usize) -> c_int {
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_get_fd(_device: usize) -> c_int {
    open_device()
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_get_marketing_name(_device: usize) -> *const c_char {
    c"Simulated gfx942".as_ptr()
}

/// Writes the start of a `struct amdgpu_gpu_info`.
#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_query_gpu_info(_device: usize, info: *mut [u32; 32]) -> c_int {
    const FAMILY_ID: usize = 3;
    const GPU_COUNTER_FREQ: usize = 18;
    const AMDGPU_FAMILY_AI: u32 = 141;
    let mut words = [0; 32];
    words[FAMILY_ID] = AMDGPU_FAMILY_AI;
    words[GPU_COUNTER_FREQ] = (clock::FREQUENCY / 1000) as u32;
    // SAFETY: the caller passes room for the struct, which is longer.
    unsafe { info.write(words) };
    0
}
