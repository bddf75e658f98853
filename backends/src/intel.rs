//! What Intel's Level Zero and OpenCL drivers have in common.

use crate::{Error, ErrorKind};

/// The drivers load their compiler only for a build, and blame its absence on something else.
pub(crate) fn missing_compiler(symptom: &Error) -> Error {
    let message = format!(
        "Intel's graphics compiler seems to be missing; install the packages libigc2 and \
         libigdfcl2, or libigc1 and libigdfcl1 for the legacy driver ({symptom})"
    );
    Error::new(ErrorKind::Unsupported, message)
}
