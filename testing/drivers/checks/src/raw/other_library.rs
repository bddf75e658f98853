//! A library that makes plain calls to the driver under test, and has one queue and one word of memory.

use std::sync::atomic::Ordering::SeqCst;

use polyqueue::{Backend, NativeContext};

use super::hip::{COHERENT, Hip};
use super::level_zero::Ze;
use super::{Cl, Raw, at, out, word};

pub struct OtherLibrary {
    pub raw: Raw,
    pub native: NativeContext,
    pub queue: usize,
    pub memory: usize,
    pub ze: Option<Ze>,
}

impl OtherLibrary {
    pub fn open() -> Self {
        let backend: Backend = std::env::var("POLYQUEUE_BACKEND").unwrap().parse().unwrap();
        let ze: Option<Ze> = (backend == Backend::LevelZero).then(Ze::open);
        let (raw, [context, device, queue, memory]) = match (backend, ze) {
            (_, Some(ze)) => (ze.raw, [ze.context, ze.device, ze.list(), ze.host_memory()]),
            (Backend::Hip, _) => {
                let hip = Hip::open();
                (hip.0, [0, 0, hip.stream(), hip.memory(4)])
            }
            _ => {
                let cl = Cl::open();
                (cl.raw, [cl.context, cl.device, cl.queue, cl.buffer(0, 4)])
            }
        };
        let (context, device) = (context as _, device as _);
        let native = NativeContext {
            backend,
            context,
            device,
        };
        Self {
            raw,
            native,
            queue,
            memory,
            ze,
        }
    }

    /// Enqueues a write of its word.
    pub fn set(&self, value: u32) {
        let (raw, queue, memory) = (self.raw, self.queue, self.memory);
        match self.native.backend {
            Backend::Hip => raw.ok("hipMemsetD32Async", &[memory, value as usize, 1, queue]),
            Backend::LevelZero => raw.ok(
                "zeCommandListAppendMemoryFill",
                &[queue, memory, at(&value), 4, 4],
            ),
            _ => raw.ok("clEnqueueFillBuffer", &[queue, memory, at(&value), 4, 0, 4]),
        }
    }

    /// Enqueues a copy to its word, from one that it has borrowed.
    pub fn copy_from(&self, handle: usize, offset: usize) {
        let (raw, queue, memory) = (self.raw, self.queue, self.memory);
        match self.native.backend {
            Backend::Hip => raw.ok("hipMemcpyDtoDAsync", &[memory, handle + offset, 4, queue]),
            Backend::LevelZero => raw.ok(
                "zeCommandListAppendMemoryCopy",
                &[queue, memory, handle + offset, 4],
            ),
            _ => raw.ok(
                "clEnqueueCopyBuffer",
                &[queue, handle, memory, offset, 0, 4],
            ),
        }
    }

    /// Waits for its queue, and gives its word.
    pub fn get(&self) -> u32 {
        let (raw, queue, memory, mut value) = (self.raw, self.queue, self.memory, 0_u32);
        if let Some(ze) = self.ze {
            ze.finish(queue);
            value = word(memory).load(SeqCst);
        } else if self.native.backend == Backend::Hip {
            raw.ok("hipMemcpyDtoHAsync", &[out(&mut value), memory, 4, queue]);
            raw.ok("hipStreamSynchronize", &[queue]);
        } else {
            raw.ok(
                "clEnqueueReadBuffer",
                &[queue, memory, 1, 0, 4, out(&mut value)],
            );
        }
        value
    }

    /// Makes its queue stand still on the device, until the result is called. Not on OpenCL.
    pub fn stop(&self) -> Box<dyn FnOnce()> {
        let Self { raw, queue, .. } = *self;
        if let Some(ze) = self.ze {
            let gate: usize = ze.event();
            ze.wait_for(queue, gate);
            return Box::new(move || raw.ok("zeEventHostSignal", &[gate]));
        }
        let gate: usize = Hip(raw).host_word(COHERENT);
        Hip(raw).hold(queue, gate);
        Box::new(move || word(gate).store(1, SeqCst))
    }

    /// Releases all that it has made, which is a violation if someone else has.
    pub fn close(self) {
        let (raw, queue, memory) = (self.raw, self.queue, self.memory);
        let context = self.native.context as usize;
        let calls: &[(&str, &[usize])] = match self.native.backend {
            Backend::Hip => &[("hipFree", &[memory]), ("hipStreamDestroy", &[queue])],
            Backend::LevelZero => &[
                ("zeMemFree", &[context, memory]),
                ("zeCommandListDestroy", &[queue]),
                ("zeContextDestroy", &[context]),
            ],
            _ => &[
                ("clReleaseMemObject", &[memory]),
                ("clReleaseCommandQueue", &[queue]),
                ("clReleaseContext", &[context]),
            ],
        };
        calls.iter().for_each(|(name, args)| raw.ok(name, args));
    }
}
