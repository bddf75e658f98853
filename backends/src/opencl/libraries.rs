//! The libraries that may hold OpenCL.

use crate::Result;
use crate::library::{Library, Lookup};

const VARIABLE: &str = "POLYQUEUE_OPENCL_LIBRARY";

/// A file in one of Android's folders for libraries of this program's width.
macro_rules! android {
    ($root:literal, $file:literal) => {
        match cfg!(target_pointer_width = "64") {
            true => concat!($root, "/lib64/", $file),
            false => concat!($root, "/lib/", $file),
        }
    };
}

const NAMES: &[&str] = if cfg!(windows) {
    &["OpenCL.dll"]
} else if cfg!(target_os = "macos") {
    &["/System/Library/Frameworks/OpenCL.framework/OpenCL"]
} else if cfg!(target_os = "android") {
    &[
        "libOpenCL.so",
        "libOpenCL-pixel.so",
        "libGLES_mali.so",
        "libmali.so",
        android!("/vendor", "libOpenCL.so"),
        android!("/vendor", "egl/libGLES_mali.so"),
        android!("/system/vendor", "libOpenCL.so"),
        android!("/system/vendor", "egl/libGLES_mali.so"),
    ]
} else {
    &[
        "libOpenCL.so.1",
        "libOpenCL.so",
        "libmali.so.1",
        "libmali.so.0",
        "libmali.so",
    ]
};

/// Loads each that is installed when it is asked for, or only the user's. If there is none, the one
/// item says so.
pub(super) fn libraries() -> impl Iterator<Item = Result<Library>> {
    let is_chosen = std::env::var_os(VARIABLE).is_some_and(|path| !path.is_empty());
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let first: usize = next.take()?;
        let library = match Library::open(VARIABLE, &NAMES[first..]) {
            Ok(library) => library,
            Err(absence) => return (first == 0).then_some(Err(absence)),
        };
        let found = NAMES.iter().position(|name| *name == library.path());
        next = found.filter(|_| !is_chosen).map(|index| index + 1);
        Some(Ok(unlock(library)))
    })
}

/// The library of Google's Pixel phones exports two functions, through which the others are had.
fn unlock(library: Library) -> Library {
    // SAFETY: those are their types, and the first has no precondition.
    unsafe {
        let enable: Option<unsafe extern "C" fn()> = library.optional("enableOpenCL");
        let lookup: Option<Lookup> = library.optional("loadOpenCLPointer");
        let Some((enable, lookup)) = enable.zip(lookup) else {
            return library;
        };
        enable();
        library.looking_up_with(lookup)
    }
}
