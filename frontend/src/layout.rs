//! Where a launch puts the arguments of an OpenCL C kernel.

use crate::{OpenClDialect, Param, ParamKind, Signature};

/// The arguments of a kernel of [`Unit::opencl`](crate::Unit::opencl): the declared ones in their
/// order, and then one hidden struct of `ulong`s, unless that would be empty. A parameter for each
/// word would cost a launch on NVIDIA's OpenCL 3%.
///
/// The words have 64 bits whatever [`Features::address_bits`](crate::Features::address_bits) is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelLayout {
    /// The number of hidden words, padding included.
    pub words: usize,
    /// The alignment of their struct in bytes.
    pub align: usize,
    /// The first of three words that hold the exact global size, with 1 on unused axes. A kernel has
    /// them unless it [observes groups](Signature::observes_groups). Round its global size up to
    /// whole groups; the extra work-items return at once.
    pub size_word: Option<usize>,
    /// By declared parameter, the word of a byte offset that the kernel adds to that pointer. Pass 0
    /// with a null pointer, or with an SVM or USM pointer that already includes the offset.
    pub offset_words: Vec<Option<usize>>,
}

impl KernelLayout {
    /// The layout of this kernel in the text for this dialect.
    pub fn new(signature: &Signature, dialect: OpenClDialect) -> Self {
        let size_word: Option<usize> = (!signature.observes_groups).then_some(0);
        let mut words: usize = if size_word.is_some() { 3 } else { 0 };
        let mut next_word = || {
            words += 1;
            words - 1
        };
        let offset_words = (signature.params.iter())
            .map(|param| has_offset(param).then(&mut next_word))
            .collect();
        // A launch on NVIDIA's driver is quickest with this alignment.
        let is_aligned = dialect == OpenClDialect::Nvidia && has_room(signature);
        let align: usize = if is_aligned { 128 } else { 8 };
        Self {
            words: words.next_multiple_of(align / 8),
            align,
            size_word,
            offset_words,
        }
    }
}

fn has_offset(param: &Param) -> bool {
    matches!(param.kind, ParamKind::Buffer { .. } | ParamKind::Signal)
}

/// OpenCL promises 1,024 bytes of parameters, and padding must not push a kernel over that.
fn has_room(signature: &Signature) -> bool {
    const MOST_OWN_BYTES: usize = 512;
    let at_most = |param: &Param| match param.kind {
        ParamKind::Value => param.ty.size + param.ty.align,
        // A pointer, its padding, and its offset.
        _ => 24,
    };
    signature.params.iter().map(at_most).sum::<usize>() <= MOST_OWN_BYTES
}
