//! Lists each backend's devices. The first call loads its driver, and every caller gets that answer.

use std::sync::OnceLock;

use crate::Discovery;

macro_rules! backends {
    ($($name:ident: $feature:literal => $find:path;)*) => {$(
        #[doc = concat!("The devices of the backend `", $feature, "`.")]
        pub fn $name() -> &'static Discovery {
            static FOUND: OnceLock<Discovery> = OnceLock::new();
            #[cfg(feature = $feature)]
            let find = $find;
            #[cfg(not(feature = $feature))]
            let find = || {
                let message = "this program was built without the backend's cargo feature";
                crate::Error::new(crate::ErrorKind::NoDevice, message).into()
            };
            FOUND.get_or_init(find)
        }
    )*};
}

backends! {
    hip: "hip" => crate::hip::discover_hip;
    cuda: "cuda" => crate::hip::discover_cuda;
    level_zero: "level-zero" => crate::level_zero::discover;
    opencl: "opencl" => crate::opencl::discover;
    host: "host" => crate::host::discover;
}
