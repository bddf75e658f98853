//! What the language offers on one device and not on another.

pub const INT64_BASE_ATOMICS: &str = "cl_khr_int64_base_atomics";
pub const INT64_EXTENDED_ATOMICS: &str = "cl_khr_int64_extended_atomics";

/// The sub-groups of a device's hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubGroups {
    /// It has none that we can use.
    Absent,
    /// Warps or waves of this many work-items, in the order of their ids: HIP, CUDA and NVIDIA's OpenCL.
    Warps(u32),
    /// Those of `cl_intel_subgroups`. This is the sum of the sizes that a kernel can require.
    Intel(u32),
}

impl SubGroups {
    /// Intel's, if any of these sizes is of use.
    pub fn intel(sizes: impl IntoIterator<Item = usize>) -> Self {
        let usable = sizes
            .into_iter()
            .filter(|size| size.is_power_of_two() && (2..=64).contains(size));
        match usable.fold(0, |all, size| all | size as u32) {
            0 => Self::Absent,
            all => Self::Intel(all),
        }
    }

    /// The size for a kernel that requires none.
    pub fn usual_size(self) -> u32 {
        match self {
            Self::Absent => 1,
            Self::Warps(lanes) => lanes,
            Self::Intel(sizes) if sizes & 16 != 0 => 16,
            Self::Intel(sizes) => 1 << sizes.trailing_zeros(),
        }
    }
}

/// What the meaning of a program depends on, of the device that it is built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features {
    /// The width of pointers and of `size_t`: 32 or 64.
    pub address_bits: u32,
    /// `cl_khr_fp64`.
    pub double: bool,
    /// `cl_khr_int64_base_atomics`.
    pub int64_base_atomics: bool,
    /// `cl_khr_int64_extended_atomics`.
    pub int64_extended_atomics: bool,
    /// They must be of a kind that the target has.
    pub sub_groups: SubGroups,
}

impl Features {
    /// A 64-bit device with every extension.
    pub const ALL: Self = Self {
        address_bits: 64,
        double: true,
        int64_base_atomics: true,
        int64_extended_atomics: true,
        sub_groups: SubGroups::Absent,
    };

    /// The optional extensions that the device has.
    pub(crate) fn extensions(self) -> impl Iterator<Item = &'static str> {
        [
            (self.double, "cl_khr_fp64"),
            (self.int64_base_atomics, INT64_BASE_ATOMICS),
            (self.int64_extended_atomics, INT64_EXTENDED_ATOMICS),
        ]
        .into_iter()
        .filter_map(|(present, name)| present.then_some(name))
    }

    /// The definitions of the macros that tell a program of these features.
    pub(crate) fn macros(self) -> String {
        let sizes =
            ["__SIZEOF_POINTER__", "__SIZEOF_SIZE_T__"].map(|name| (name, self.address_bits / 8));
        let all = self.extensions().map(|name| (name, 1)).chain(sizes);
        all.map(|(name, value)| format!("#define {name} {value}\n"))
            .collect()
    }
}

/// A 64-bit device with no optional extension.
impl Default for Features {
    fn default() -> Self {
        Self {
            address_bits: 64,
            double: false,
            int64_base_atomics: false,
            int64_extended_atomics: false,
            sub_groups: SubGroups::Absent,
        }
    }
}
