//! The commonest reason why an installed driver shows no GPU on Linux.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;

/// The remedy, if a GPU's device file exists and this user may not open it.
pub(crate) fn permission_remedy() -> Option<String> {
    let render_nodes = (fs::read_dir("/dev/dri").into_iter().flatten().flatten())
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"renderD"))
        .map(|entry| entry.path());
    let denied = ["/dev/kfd", "/dev/nvidiactl", "/dev/mali0"]
        .map(PathBuf::from)
        .into_iter()
        .chain(render_nodes)
        .find(|path| {
            let opened = File::options().read(true).write(true).open(path);
            opened.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
        })?;
    Some(format!(
        "this user may not open {}; join the group that owns it (usually render or video) and log \
         in again",
        denied.display()
    ))
}
