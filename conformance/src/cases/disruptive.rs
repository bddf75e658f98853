//! Faults that could disturb a display or other users of the GPU, and so run only on request.

use polyqueue::DeviceKind;

use crate::harness::prelude::*;

cases![
    a_full_gpu_refuses_more_and_works_once_memory_is_freed,
    a_wild_store_loses_the_gpu_and_spares_the_host,
];

fn require_consent(cx: &Context) -> Outcome {
    let why = "it may disturb other users of the GPU";
    cx.require_consent("POLYQUEUE_DISRUPTIVE", why)?;
    let is_discrete = cx.device()?.info().kind() == DeviceKind::DiscreteGpu;
    cx.require(is_discrete, "memory of its own")
}

fn a_full_gpu_refuses_more_and_works_once_memory_is_freed(cx: &Context) -> Outcome {
    require_consent(cx)?;
    cx.subprocess(&[], || {
        let queue = cx.queue()?;
        let (witness, memory) = (filled(&queue, 7)?, queue.device().info().memory());
        let len = (memory / 16 / 4) as usize;
        let mut hoard: Vec<Buffer<u32>> = Vec::new();
        let refusal = loop {
            assert!(hoard.len() <= 16, "more was allocated than there is");
            match queue.zeros(len) {
                Ok(buffer) => hoard.push(buffer),
                Err(error) => break error,
            }
        };
        assert_eq!(refusal.kind(), ErrorKind::OutOfMemory, "{refusal}");
        expect_all(&queue, &witness, 7)?;
        // Of another size, so that the driver must have its memory back first.
        let larger = (0..hoard.len() / 3).map(|_| queue.zeros::<u32>(3 * len));
        drop(hoard);
        for buffer in larger.collect::<Result<Vec<_>, _>>()? {
            expect_all(&queue, &buffer.slice(3 * len - LEN..)?, 0)?;
        }
        Ok(())
    })
}

fn a_wild_store_loses_the_gpu_and_spares_the_host(cx: &Context) -> Outcome {
    const SOURCE: &str = "kernel void wild(global uint *x, ulong far) { x[far] = 1; }";
    require_consent(cx)?;
    cx.subprocess(&[], || {
        let [faulty, other] = cx.queues(["faulty", "other"])?;
        let wild = cx.build(&Program::portable(SOURCE))?.kernel("wild")?;
        let data = filled(&faulty, 1)?;
        let host = cx.host()?.queue()?;
        // SAFETY: it is not, on purpose. The address is 64 TiB past the buffer, where the GPU has
        // nothing mapped, and the process is this case's own.
        let launched = unsafe { faulty.launch(&wild, Grid::linear(1), (&data, 1u64 << 44)) };
        let waits = [
            launched.and_then(|()| faulty.finish()),
            fetch(&other, &data).map(drop),
        ];
        for waited in waits {
            assert_fails(waited, ErrorKind::DeviceLost);
        }
        expect_all(&host, &filled(&host, 2)?, 2)
    })
}
