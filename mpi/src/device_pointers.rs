//! Asks the MPI library whose memory it takes.

use std::ffi::{CStr, c_int};

use polyqueue::Backend;

/// The backends whose addresses may go straight to MPI.
pub fn backends() -> Vec<Backend> {
    let mut backends: Vec<Backend> = backends_by(ask);
    backends.retain(|backend| *backend != Backend::Cuda || !is_cuda_switched_off());
    backends
}

fn backends_by(says_yes: impl Fn(&CStr) -> bool) -> Vec<Backend> {
    // Open MPI and MPICH have different names for AMD's. OpenCL's memory has no address.
    let queries = [
        (Backend::Cuda, c"MPIX_Query_cuda_support"),
        (Backend::Hip, c"MPIX_Query_rocm_support"),
        (Backend::Hip, c"MPIX_Query_hip_support"),
        (Backend::LevelZero, c"MPIX_Query_ze_support"),
    ];
    let taken = queries.into_iter().filter(|(_, query)| says_yes(query));
    (taken.map(|(backend, _)| backend).chain([Backend::Host])).collect()
}

fn ask(query: &CStr) -> bool {
    // SAFETY: each query has this signature, and MPI has been initialised.
    unsafe { symbol::<unsafe extern "C" fn() -> c_int>(query).is_some_and(|query| query() != 0) }
}

/// Open MPI 4 says how it was built, also while this setting of its own is off.
fn is_cuda_switched_off() -> bool {
    // SAFETY: the variable is a C `bool`, which does not change after `MPI_Init`.
    unsafe { symbol::<*const bool>(c"opal_cuda_support").is_some_and(|is_on| !*is_on) }
}

/// These are extensions, so they are looked up at run time.
///
/// # Safety
/// If the process has the symbol, its address is a `T`.
unsafe fn symbol<T: Copy>(name: &CStr) -> Option<T> {
    #[cfg(unix)]
    let process = Some(libloading::os::unix::Library::this());
    #[cfg(not(unix))]
    let process: Option<libloading::Library> = None;
    // SAFETY: as the caller says. MPI stays loaded.
    unsafe { process?.get::<T>(name).ok().map(|symbol| *symbol) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backend_is_taken_only_on_the_word_of_its_own_query() {
        let only = |name: &'static CStr| backends_by(move |query| query == name);
        assert_eq!(backends_by(|_| false), [Backend::Host]);
        assert!(!backends_by(|_| true).contains(&Backend::OpenCl));
        assert_eq!(
            only(c"MPIX_Query_cuda_support"),
            [Backend::Cuda, Backend::Host]
        );
        assert_eq!(
            only(c"MPIX_Query_rocm_support"),
            [Backend::Hip, Backend::Host]
        );
        assert_eq!(
            only(c"MPIX_Query_ze_support"),
            [Backend::LevelZero, Backend::Host]
        );
    }

    #[test]
    #[cfg(unix)]
    fn a_query_is_found_in_any_library_of_the_process() {
        assert!(ask(c"getpid"));
        assert!(!ask(c"sched_yield"));
        assert!(!ask(c"MPIX_Query_no_such_support"));
    }
}
