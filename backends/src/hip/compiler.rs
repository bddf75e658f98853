//! hiprtc and NVRTC, which are libraries apart from their drivers.

use std::ffi::{CString, c_char, c_int};
use std::ptr::{null, null_mut};

use parking_lot::Mutex;
use polyqueue_frontend::{Dialect, GPU_FLAGS, Unit};

use super::driver::failure_text;
use super::sys::{self, Handle, NvrtcOnly, Rtc, Status};
use super::vendor::{Vendor, Version};
use super::{search, writer};
use crate::library::Library;
use crate::table::{Called, text};
use crate::{Error, ErrorKind, NativeFormat, Result, Source};

/// A run-time compiler. It needs no device.
pub struct Compiler {
    vendor: Vendor,
    rtc: Rtc,
    nvrtc: Option<NvrtcOnly>,
    /// False for HIP 5, whose hiprtc crashes if two threads use it at once.
    thread_safe: bool,
    /// The library, its version and our options.
    pub(super) identity: String,
}

impl Compiler {
    /// Loads the compiler that goes with the driver of this version and path.
    pub fn load(vendor: Vendor, version: Version, driver: &str) -> Result<Self> {
        let paths = search::compilers(vendor, version, driver);
        let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
        let (library, nvrtc) = match vendor {
            Vendor::Amd => (Library::open("POLYQUEUE_HIPRTC_LIBRARY", &paths)?, None),
            Vendor::Nvidia => {
                let library = Library::open("POLYQUEUE_NVRTC_LIBRARY", &paths)?;
                let nvrtc = NvrtcOnly::load(&library, 0)?;
                (library, Some(nvrtc))
            }
        };
        let mut compiler = Self {
            vendor,
            rtc: Rtc::load(&library, vendor as usize)?,
            nvrtc,
            thread_safe: vendor == Vendor::Nvidia || version.major >= 6,
            identity: String::new(),
        };
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the compiler writes two integers.
        compiler.check(unsafe { compiler.rtc.version(&raw mut major, &raw mut minor) })?;
        let flags = [GPU_FLAGS, compiler.dialect().flags()].concat();
        compiler.identity = format!("{} {major}.{minor} {flags:?}", library.path());
        Ok(compiler)
    }

    /// The target for a compute capability: its machine code, or PTX if NVRTC is older than the GPU.
    pub(super) fn nvidia_target(&self, capability: c_int) -> Result<String> {
        let mut known = Vec::new();
        if let Some(nvrtc) = &self.nvrtc {
            let mut count = 0;
            // SAFETY: the list has room for the count that the compiler gave.
            unsafe {
                self.check(nvrtc.architecture_count(&raw mut count))?;
                known.resize(count.max(0) as usize, 0);
                self.check(nvrtc.architectures(known.as_mut_ptr()))?;
            }
        }
        match known.into_iter().filter(|&known| known <= capability).max() {
            Some(known) if known == capability => Ok(format!("sm_{known}")),
            Some(older) => Ok(format!("compute_{older}")),
            None => {
                let message = format!(
                    "this NVRTC no longer compiles for sm_{capability}; set \
                     POLYQUEUE_NVRTC_LIBRARY to an older one"
                );
                Err(Error::new(ErrorKind::NoDevice, message))
            }
        }
    }

    /// The image that the driver loads for `source` on `target`, such as `gfx942` or `sm_90`.
    pub fn compile(&self, source: &Source<'_>, target: &str) -> Result<Vec<u8>> {
        use {NativeFormat::*, Vendor::*};
        match (source, self.vendor) {
            (Source::Portable { unit, .. }, _) => {
                let flags = match (unit.fast_math(), self.vendor) {
                    (false, _) => self.dialect().flags(),
                    (true, Amd) => &["-ffast-math"],
                    (true, Nvidia) => &["--use_fast_math"],
                };
                self.compile_text(self.translate(unit).as_bytes(), flags, target)
            }
            (&Source::Native { format, code }, vendor) => match (format, vendor) {
                (HipSource, Amd) | (CudaSource, Nvidia) => self.compile_text(code, &[], target),
                (CodeObject, Amd) => Ok(code.to_vec()),
                (Ptx, Nvidia) => Ok([code, b"\0"].concat()),
                _ => {
                    let interface = ["HIP", "CUDA"][vendor as usize];
                    let message = format!("{interface} does not take {format:?} code");
                    Err(Error::new(ErrorKind::Unsupported, message))
                }
            },
        }
    }

    pub(super) fn translate(&self, unit: &Unit) -> String {
        unit.gpu_cpp(self.dialect()) + &writer::source()
    }

    fn dialect(&self) -> Dialect {
        [Dialect::Hip, Dialect::Cuda][self.vendor as usize]
    }

    fn compile_text(&self, source: &[u8], flags: &[&str], target: &str) -> Result<Vec<u8>> {
        let c_string = |text: &[u8]| {
            CString::new(text).map_err(|_| Error::new(ErrorKind::Build, "the source holds a NUL"))
        };
        let (flag, name) = match self.vendor {
            Vendor::Amd => (format!("--offload-arch={target}"), c"source.hip"),
            Vendor::Nvidia => (format!("-arch={target}"), c"source.cu"),
        };
        let options: Vec<CString> = (GPU_FLAGS.iter().chain(flags).chain([&flag.as_str()]))
            .map(|option| c_string(option.as_bytes()))
            .collect::<Result<_>>()?;
        let options: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
        let (source, mut program) = (c_string(source)?, null_mut());
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = (!self.thread_safe).then(|| TURN.lock());
        // SAFETY: the texts end in NUL, and the program is used only until it is destroyed.
        unsafe {
            let (out, source) = (&raw mut program, source.as_ptr());
            self.check(
                self.rtc
                    .create(out, source, name.as_ptr(), 0, null(), null()),
            )?;
            let image = self.run(program, &options, target.starts_with("compute_"));
            if let Err(error) = self.check(self.rtc.destroy(&raw mut program)) {
                log::warn!("{error}");
            }
            image
        }
    }

    /// # Safety
    /// The program is alive, and the options end in NUL.
    unsafe fn run(&self, program: Handle, options: &[*const c_char], ptx: bool) -> Result<Vec<u8>> {
        let rtc = &self.rtc;
        // SAFETY: the caller vouches for the arguments, and `fetch` makes room for what is written.
        unsafe {
            let compiled = rtc.compile(program, options.len() as c_int, options.as_ptr());
            if let Err(mut error) = self.check(compiled) {
                let log = self.fetch(|n| rtc.log_size(program, n), |to| rtc.log(program, to));
                let log = text(&log.unwrap_or_default());
                error.message = format!("{error}\n{log}").trim_end().into();
                return Err(error);
            }
            match self.nvrtc.as_ref().filter(|_| ptx) {
                Some(nv) => self.fetch(|n| nv.ptx_size(program, n), |to| nv.ptx(program, to)),
                None => self.fetch(|n| rtc.code_size(program, n), |to| rtc.code(program, to)),
            }
        }
    }

    /// Asks for a size, and then for that many bytes.
    fn fetch(
        &self,
        size: impl FnOnce(*mut usize) -> Called<Status>,
        read: impl FnOnce(*mut c_char) -> Called<Status>,
    ) -> Result<Vec<u8>> {
        let mut len = 0;
        self.check(size(&raw mut len))?;
        // The compilers differ on whether a size counts the final NUL.
        let mut bytes = vec![0_u8; len + 1];
        self.check(read(bytes.as_mut_ptr().cast()))?;
        Ok(bytes)
    }

    fn check(&self, called: Called<Status>) -> Result<()> {
        let kind = match called.value {
            sys::SUCCESS => return Ok(()),
            sys::RTC_COMPILATION => ErrorKind::Build,
            sys::RTC_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            _ => ErrorKind::Driver,
        };
        // SAFETY: the status is the compiler's own, and its name is a static string.
        let message = unsafe { failure_text(called, self.rtc.error_name(called.value).value) };
        Err(Error::new(kind, message))
    }
}
