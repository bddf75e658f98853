//! A CUDA kernel may let the next one start before it has ended. Portable kernels keep their order.

use polyqueue::NativeFormat;

use crate::harness::prelude::*;

cases![
    portable_kernels_wait_for_one_that_lets_them_start_early,
    a_launch_behind_a_long_one_leaves_the_gpu_to_other_queues,
];

const GIVES_WAY: &str = r#"extern "C" __global__ void append_late(unsigned *data, unsigned digit) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
    for (long long start = clock64(); clock64() - start < 10000000;) {}
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = data[i] * 10 + digit;
}"#;

const FOLLOWERS: &str = "
kernel void plain(global const uint *from, global uint *to) {
    to[get_global_id(0)] = from[get_global_id(0)];
}
kernel void restricted(global const uint *restrict from, global uint *restrict to) {
    to[get_global_id(0)] = from[get_global_id(0)];
}
kernel void idle(global const uint *from, global uint *to) {}";

fn portable_kernels_wait_for_one_that_lets_them_start_early(cx: &Context) -> Outcome {
    if cx.device()?.info().backend() != Backend::Cuda {
        return skip("needs CUDA");
    }
    // SAFETY: the code is valid CUDA.
    let native = unsafe { Program::native(NativeFormat::CudaSource, GIVES_WAY) };
    let append_late = cx.build(&native)?.kernel("append_late")?;
    let (followers, queue) = (cx.build(&Program::portable(FOLLOWERS))?, cx.queue()?);
    for names in [&["plain"][..], &["restricted"], &["idle", "plain"]] {
        let (data, copy) = (filled(&queue, 1)?, filled(&queue, 0)?);
        let enqueue = |queue: &Queue| {
            // SAFETY: each work-item touches its own element of each buffer.
            unsafe {
                queue.launch(&append_late, Grid::linear(LEN), (&data, 2u32))?;
                names.iter().try_for_each(|name| {
                    queue.launch(&followers.kernel(name)?, Grid::linear(LEN), (&data, &copy))
                })
            }
        };
        enqueue(&queue)?;
        expect_all(&queue, &copy, 12)?;
        queue.run(&cx.device()?.graph(enqueue)?)?;
        expect_all(&queue, &copy, 122)?;
    }
    Ok(())
}

fn a_launch_behind_a_long_one_leaves_the_gpu_to_other_queues(cx: &Context) -> Outcome {
    if cx.device()?.info().backend() != Backend::Cuda {
        return skip("needs CUDA");
    }
    cx.require_nonblocking("a launch")?;
    let module = cx.build(&Program::portable(include_str!("../checked/queues.cl")))?;
    let (endless, put) = (module.kernel("in_a_loop")?, module.kernel("put")?);
    let [stuck, other] = cx.queues(["stuck", "other"])?;
    let (words, data) = (filled(&stuck, 0)?, filled(&other, 0)?);
    let wide: Buffer<u32> = stuck.alloc(1 << 24)?;
    let put_all = |queue: &Queue, to: &Buffer<u32>| {
        queue.launch_checked(&put, Grid::linear(to.len()), (to, 0u32))
    };
    // Once both are known to be short, no fence stands between them.
    let ends = filled(&stuck, 1)?;
    stuck.launch_checked(&endless, Grid::linear(1), (&ends,))?;
    put_all(&stuck, &wide)?;
    stuck.finish()?;

    stuck.launch_checked(&endless, Grid::linear(1), (&words,))?;
    put_all(&stuck, &wide)?;
    assert_pending(&stuck.record()?);
    put_all(&other, &data)?;
    expect_all(&other, &data, 7)?;
    stuck.cancel()?;
    Ok(stuck.recover()?)
}
