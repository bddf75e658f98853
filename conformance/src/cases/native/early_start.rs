//! A CUDA kernel may let the next one start before it has ended. Portable kernels keep their order.

use polyqueue::NativeFormat;

use crate::harness::prelude::*;

cases![portable_kernels_wait_for_one_that_lets_them_start_early];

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
