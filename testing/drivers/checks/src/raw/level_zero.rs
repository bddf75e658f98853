//! Short ways to call Level Zero, through the loader.

use super::{KERNEL_C, Raw, at, out};

#[derive(Clone, Copy)]
pub struct Ze {
    pub raw: Raw,
    pub context: usize,
    pub device: usize,
}

/// A descriptor: its type, no extension, and then `words`, each one or two fields.
fn describe(stype: usize, words: &[usize]) -> Vec<usize> {
    [&[stype, 0], words].concat()
}

fn pair(first: usize, second: usize) -> usize {
    first | second << 32
}

impl Ze {
    /// A new context.
    pub fn open() -> Self {
        let raw = Raw::open("POLYQUEUE_LEVEL_ZERO_LIBRARY");
        let gpus = describe(0x2_0021, &[1]);
        let driver = raw.make("zeInitDrivers", &[out(&mut 1_u32)], &[at(&gpus[..])]);
        let device = raw.make("zeDeviceGet", &[driver, out(&mut 1_u32)], &[]);
        let context = raw.make(
            "zeContextCreate",
            &[driver, at(&describe(0xd, &[0])[..])],
            &[],
        );
        Self {
            raw,
            context,
            device,
        }
    }

    /// An asynchronous, in-order immediate list of the compute group.
    pub fn list(self) -> usize {
        let queue = describe(0xe, &[pair(1, 0), pair(2, 2), 0]);
        self.raw.make(
            "zeCommandListCreateImmediate",
            &[self.context, self.device, at(&queue[..])],
            &[],
        )
    }

    pub fn event_with(self, pool_flags: usize, scope: usize) -> usize {
        let pool = describe(0x10, &[pair(pool_flags, 1)]);
        let pool = self.raw.make(
            "zeEventPoolCreate",
            &[self.context, at(&pool[..]), 0, 0],
            &[],
        );
        self.raw.make(
            "zeEventCreate",
            &[pool, at(&describe(0x11, &[pair(0, scope), 0])[..])],
            &[],
        )
    }

    /// An event that the host can wait for and signal.
    pub fn event(self) -> usize {
        self.event_with(1, 4)
    }

    /// Of 64 bytes.
    pub fn host_memory(self) -> usize {
        self.raw.make(
            "zeMemAllocHost",
            &[self.context, at(&describe(0x16, &[0])[..]), 64, 64],
            &[],
        )
    }

    pub fn wait_for(self, list: usize, event: usize) {
        self.raw
            .ok("zeCommandListAppendBarrier", &[list, 0, 1, at(&event)]);
    }

    /// A list that stands still, and the event that it waits for.
    pub fn stuck_list(self) -> (usize, usize) {
        let (list, gate) = (self.list(), self.event());
        self.wait_for(list, gate);
        (list, gate)
    }

    pub fn finish(self, list: usize) {
        self.raw
            .ok("zeCommandListHostSynchronize", &[list, usize::MAX]);
    }

    pub fn kernel(self) -> usize {
        let name = at(c"mark.cl");
        let (args, source) = ([at(c"ocloc"), at(c"-file"), name], at(KERNEL_C));
        let len = KERNEL_C.count_bytes();
        let (mut count, mut names) = (0_u32, 0_usize);
        let (mut files, mut lengths) = (&[0_usize; 2], &[0_usize; 2]);
        let inputs = [
            3,
            at(&args),
            1,
            at(&source),
            at(&len),
            at(&name),
            0,
            0,
            0,
            0,
        ];
        let outputs = [
            out(&mut count),
            out(&mut files),
            out(&mut lengths),
            out(&mut names),
        ];
        Raw::open("POLYQUEUE_OCLOC_LIBRARY").ok("oclocInvoke", &[&inputs[..], &outputs].concat());
        let module = describe(0x1b, &[0, lengths[1], files[1], 0, 0]);
        let module = self.raw.make(
            "zeModuleCreate",
            &[self.context, self.device, at(&module[..])],
            &[0],
        );
        let kernel = self.raw.make(
            "zeKernelCreate",
            &[module, at(&describe(0x1d, &[0, at(c"mark")])[..])],
            &[],
        );
        self.raw.ok("zeKernelSetGroupSize", &[kernel, 1, 1, 1]);
        kernel
    }

    pub fn set_arg(self, kernel: usize, address: usize) {
        self.raw
            .ok("zeKernelSetArgumentValue", &[kernel, 0, 8, at(&address)]);
    }

    pub fn launch(self, list: usize, kernel: usize) {
        self.raw.ok(
            "zeCommandListAppendLaunchKernel",
            &[list, kernel, at(&[1_u32; 3])],
        );
    }
}
