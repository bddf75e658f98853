//! The types and constants that a backend needs to launch a translated kernel.

/// The symbol of a translated kernel. It has a prefix, as `new`, `exit` or `step` may name a kernel.
pub fn entry_name(kernel: &str) -> String {
    symbol("pq_kernel", kernel)
}

/// An identifier that every compiler can read, and that differs for each name.
pub(crate) fn symbol(prefix: &str, name: &str) -> String {
    if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return format!("{prefix}_{name}");
    }
    let digits: String = name.bytes().map(|byte| format!("{byte:02x}")).collect();
    format!("{prefix}x{digits}")
}

/// What text is printed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    OpenCl(OpenClDialect),
    Gpu(Dialect),
    Host,
}

impl Target {
    pub const ALL: [Target; 5] = [
        Target::OpenCl(OpenClDialect::Standard),
        Target::OpenCl(OpenClDialect::Nvidia),
        Target::Gpu(Dialect::Hip),
        Target::Gpu(Dialect::Cuda),
        Target::Host,
    ];
}

/// Which run-time compiler [`Unit::gpu_cpp`](crate::Unit::gpu_cpp) writes for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// hiprtc.
    Hip,
    /// NVRTC.
    Cuda,
}

impl Dialect {
    /// The bytes at the start of dynamic shared memory that hold a kernel's `local` variables, given
    /// their [size](crate::Signature::local_memory). CUDA allows no more than 48 KiB of static ones.
    pub fn dynamic_local_memory(self, declared: usize) -> usize {
        if self == Self::Cuda && declared > 48 << 10 {
            declared
        } else {
            0
        }
    }

    /// The options that a translation needs beyond [`GPU_FLAGS`].
    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Hip => &[],
            // The translation itself fuses what may be fused. hiprtc is told so by a pragma.
            Self::Cuda => &["--fmad=false"],
        }
    }
}

/// Which driver [`Unit::opencl`](crate::Unit::opencl) writes for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenClDialect {
    /// Any that keeps to the specification.
    Standard,
    /// NVIDIA's, which would fuse a product with a sum in another statement.
    Nvidia,
}

/// The options that hiprtc and NVRTC need, besides the architecture.
pub const GPU_FLAGS: &[&str] = &["-std=c++17", "-w"];

/// The first CUDA architecture on which a kernel can wait for the one before it.
pub const FIRST_AWAITING_ARCH: u32 = 90;

/// The last parameter of every HIP and CUDA kernel, passed by value: 80 bytes, aligned to 8.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuGeometry {
    /// 1, 2 or 3.
    pub dimensions: u32,
    /// 1 if there are at most [`Self::SMALL`] groups, and else 0.
    pub is_small: u32,
    /// By axis, so that what most kernels read lies together. Each further cache line of
    /// parameters costs a small kernel about 3% on an H200.
    pub axes: [GpuAxis; 3],
}

impl GpuGeometry {
    /// Letting the next launch start early delays each group, which a larger grid would feel.
    pub const SMALL: usize = 2048;
}

/// One axis of a [`GpuGeometry`].
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuAxis {
    /// What to add to `blockIdx` to get the group's id: zero, unless the launch is split.
    pub first_group: u64,
    /// The work-items of the whole grid, 1 on an unused axis.
    pub global: u64,
    /// The groups of the whole grid, counting a partial one.
    pub groups: u64,
}

/// The first parameter of a [`HostEntry`].
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostGeometry {
    /// The work-items of the whole grid, 1 on unused axes and never 0.
    pub global: [u64; 3],
    /// The size of a group. It divides `global` if the kernel observes groups.
    pub group: [u64; 3],
    /// 1, 2 or 3.
    pub dimensions: u64,
}

/// Runs the work-groups `first..end` of a launch on the calling thread, one after another.
///
/// Groups are numbered with the first axis fastest, counting partial ones. Any number of threads
/// may run disjoint ranges at once, each with at least [`HOST_STACK`] bytes of stack. `args` has an
/// element per declared parameter:
///
/// | parameter | element |
/// |---|---|
/// | value | the address of its `Type::size` bytes, at any alignment |
/// | buffer or signal | the address of the first element itself, or null |
/// | `local` pointer | its size in bytes, cast to a pointer |
///
/// The call allocates its own work-group memory, once. It returns 0, or 1 if that allocation
/// failed and nothing ran.
pub type HostEntry = unsafe extern "C" fn(
    geometry: *const HostGeometry,
    args: *const *mut std::ffi::c_void,
    first: u64,
    end: u64,
) -> i32;

/// The stack, in bytes, that a thread needs to call a [`HostEntry`].
pub const HOST_STACK: usize = 8 << 20;

/// The options with which g++ or clang++ turns [`Unit::host_cpp`](crate::Unit::host_cpp) into a
/// shared library: `c++ FILE.cpp -o FILE.so FLAGS`. The library is for this processor model only.
pub const HOST_FLAGS: &[&str] = &[
    "-std=c++17",
    "-O3",
    #[cfg(target_arch = "x86_64")]
    "-march=native",
    "-shared",
    "-fPIC",
    "-pipe",
    "-w",
    "-fno-exceptions",
    "-fno-math-errno",
    "-fno-trapping-math",
    // The translation itself fuses what may be fused.
    "-ffp-contract=off",
    // Kernels cast between pointer types freely, and the OpenCL compilers let them.
    "-fno-strict-aliasing",
    // A large frame must hit the guard page, not step over it.
    "-fstack-clash-protection",
];
