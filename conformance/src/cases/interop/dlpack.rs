//! Tensors, in both directions.

use polyqueue::dlpark::ffi::{DLDataType, DLDevice, DLManagedTensor};
use polyqueue::dlpark::metadata::Dynamic;
use polyqueue::dlpark::{DlpackFlags, versioned};

use super::{Pair, Witness};
use crate::harness::prelude::*;

cases![
    a_tensor_goes_each_way_with_no_copy,
    a_wrong_type_device_or_stride_is_refused_by_name,
    a_read_only_tensor_stays_so,
];

fn a_tensor_goes_each_way_with_no_copy(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    let ours = pair.own.zeros::<u32>(LEN + 1)?.slice(1..)?;
    pair.kernels.slow_step(&pair.own, &ours, 10, 1)?;
    // SAFETY: they use it in the shared queue, and keep the tensor until that has ended.
    let theirs: Buffer<u32> = unsafe {
        let refused = pair.shared.lend_dlpack(&ours, &[LEN, 2]);
        assert_fails_with(refused, ErrorKind::InvalidArgument, &["[1024, 2]"]);
        let tensor = pair.shared.lend_dlpack(&ours, &[4, LEN / 4])?;
        let view = tensor.validate()?;
        assert_eq!(
            (view.shape(), view.strides()),
            (&[4, 256][..], Some(&[256, 1][..]))
        );
        assert!(view.dtype().is::<u32>());
        pair.theirs.import_dlpack(tensor)?
    };
    pair.their_step(&theirs, 2)?;
    pair.shared.take_over(&ours)?;
    expect_all(&pair.own, &ours, 12)?;
    let live = || pair.own.device().memory_usage().live;
    let before: u64 = live();
    drop(ours);
    assert_eq!(live(), before);
    drop(theirs);
    eventually("the deleter has run", || Ok(live() < before))
}

/// What a tensor over a buffer of theirs says of itself.
#[derive(Clone, Copy)]
struct Claim {
    element: DLDataType,
    device: DLDevice,
    shape: [i64; 3],
    strides: [i64; 3],
}

impl Claim {
    fn dense(pair: &Pair) -> Self {
        Self {
            element: DLDataType::U32,
            device: pair.shared.device().info().dlpack_device(),
            shape: [2, 1, 3],
            // That of an axis of one element means nothing.
            strides: [3, 77, 1],
        }
    }
}

fn a_wrong_type_device_or_stride_is_refused_by_name(cx: &Context) -> Outcome {
    let (pair, witness) = (Pair::new(cx)?, Witness::default());
    let ((_theirs, memory), dense) = (pair.their_buffer(5)?, Claim::dense(&pair));
    let import = |claim: Claim| -> Outcome<polyqueue::Result<Buffer<u32>>> {
        // The older form of a tensor, which has no version.
        let layout = Dynamic::new(claim.shape, claim.strides).prepare_as::<DLManagedTensor>()?;
        let mut tensor = layout.initialize(witness.owner());
        tensor
            .set_data(memory.handle)
            .set_byte_offset(memory.offset as u64);
        tensor.set_dtype(claim.element).set_device(claim.device);
        // SAFETY: one that is not refused lies within their buffer, which outlives our work.
        Ok(unsafe { pair.shared.import_dlpack(tensor.finish()) })
    };
    let refuses = |words: &str, spoil: fn(&mut Claim)| -> Outcome {
        let mut claim = dense;
        spoil(&mut claim);
        assert_fails_with(import(claim)?, ErrorKind::InvalidArgument, &[words]);
        Ok(())
    };
    refuses("type is float32, not uint32", |claim| {
        claim.element = DLDataType::F32
    })?;
    refuses("device is cuda:9", |claim| claim.device = DLDevice::cuda(9))?;
    refuses(":7, not ", |claim| claim.device.device_id = 7)?;
    refuses("strides [1, 1, 2] for the shape [2, 1, 3]", |claim| {
        claim.strides = [1, 1, 2]
    })?;
    refuses("strides [4, 1, 1]", |claim| claim.strides = [4, 1, 1])?;
    refuses("strides [3, 1, -1]", |claim| claim.strides = [3, 1, -1])?;
    refuses("-1", |claim| claim.shape = [2, -1, 3])?;
    expect(&pair.shared, &import(dense)??, &[5; 6])?;
    witness.wait_for_none()
}

fn a_read_only_tensor_stays_so(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    let theirs = filled(&pair.theirs, 5)?;
    // SAFETY: we only read it, and nobody borrows it from us.
    let (ours, onward): (Buffer<u32>, versioned::Dlpack) = unsafe {
        let mut tensor = pair.theirs.lend_dlpack(&theirs, &[LEN])?;
        tensor.flags_mut().insert(DlpackFlags::READ_ONLY);
        let ours = pair.shared.import_dlpack(tensor)?;
        (ours.clone(), pair.shared.lend_dlpack(&ours, &[LEN])?)
    };
    assert!(onward.flags().contains(DlpackFlags::READ_ONLY));
    assert_fails(pair.shared.fill(&ours, 0), ErrorKind::InvalidArgument);
    expect_all(&pair.shared, &ours, 5)
}
