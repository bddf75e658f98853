//! What a launch must know about a kernel.

use crate::ImageKind;

/// A kernel as its source declares it, without the hidden parameters that a translation adds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// The name in the source.
    pub name: String,
    /// The declared parameters, with two for an image.
    pub params: Vec<Param>,
    /// The size given by `reqd_work_group_size`.
    pub required_group: Option<[usize; 3]>,
    /// The most work-items in a group, if the kernel sets a limit of its own.
    pub max_group_size: Option<usize>,
    /// The work-items of a full sub-group.
    pub sub_group_size: usize,
    /// Whether the kernel, or a function that it calls, can tell how the grid is cut into groups.
    /// One that cannot may run on a padded grid, whose extra work-items have no effect. Its group
    /// must still be 1 along an axis on which the grid is 1.
    pub observes_groups: bool,
    /// The bytes of the `local` variables that it declares.
    pub local_memory: usize,
    /// Whether it begins by waiting for the kernel before it, on [CUDA targets](crate::FIRST_AWAITING_ARCH)
    /// that can. One with a `restrict` pointer does not, since its loads could move above the wait.
    pub awaits_predecessor: bool,
}

impl Signature {
    /// The parameters as the source has them: without the shapes of images.
    pub fn declared(&self) -> impl Iterator<Item = &Param> {
        let mut is_shape = false;
        let params = self.params.iter();
        params.filter(move |param| !std::mem::replace(&mut is_shape, param.image.is_some()))
    }
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    /// The name in the source.
    pub name: String,
    /// How it is passed.
    pub kind: ParamKind,
    /// The value's type, or the type pointed to.
    pub ty: Type,
    /// Set if it points to the pixels of an image. The next parameter is then the image's shape.
    pub image: Option<ImageKind>,
}

/// How a parameter is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    /// By value.
    Value,
    /// A `global` or `constant` pointer.
    Buffer {
        /// False for a `const` or `constant` pointer.
        writes: bool,
    },
    /// A `local` pointer.
    Local,
    /// A pointer to `pq_signal32` or `pq_signal64`; the type's size tells which.
    Signal,
}

/// The layout of an OpenCL C type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type {
    /// The spelling, for messages.
    pub name: String,
    /// `sizeof`, or 0 for `void`.
    pub size: usize,
    /// The size without tail padding, which some drivers want for a struct argument.
    pub unpadded_size: usize,
    /// The alignment in bytes.
    pub align: usize,
    /// The lane of a scalar or vector; `None` for a struct, a union or `void`.
    pub lane: Option<Number>,
}

/// A primitive number, with its size in bytes. Signedness is left out, because it is not checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// `char` to `ulong`.
    Integer(usize),
    /// `half`, `float` or `double`.
    Float(usize),
}
