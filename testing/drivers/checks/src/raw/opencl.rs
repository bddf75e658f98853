//! Short ways to call OpenCL.

use super::{KERNEL_C, Raw, at, out};

#[derive(Clone, Copy)]
pub struct Cl {
    pub raw: Raw,
    pub context: usize,
    pub queue: usize,
    pub device: usize,
}

impl Cl {
    /// A new context, with a queue.
    pub fn open() -> Self {
        let raw = Raw::open("POLYQUEUE_OPENCL_LIBRARY");
        let platform = raw.make("clGetPlatformIDs", &[1], &[]);
        let device = raw.make("clGetDeviceIDs", &[platform, usize::MAX, 1], &[]);
        let context = raw.call("clCreateContext", &[0, 1, at(&device)]);
        Self {
            raw,
            context,
            queue: 0,
            device,
        }
        .with_new_queue()
    }

    pub fn with_new_queue(self) -> Self {
        let queue = self
            .raw
            .call("clCreateCommandQueue", &[self.context, self.device]);
        Self { queue, ..self }
    }

    pub fn buffer(self, flags: usize, len: usize) -> usize {
        self.raw.call("clCreateBuffer", &[self.context, flags, len])
    }

    /// Of 4 bytes.
    pub fn buffer_mapped_for_writing(self) -> usize {
        const MAP_WRITE: usize = 2;
        let buffer = self.buffer(0, 4);
        let args = [self.queue, buffer, 1, MAP_WRITE, 0, 4];
        assert_ne!(self.raw.call("clEnqueueMapBuffer", &args), 0);
        buffer
    }

    pub fn marker(self) -> usize {
        self.raw
            .make("clEnqueueMarkerWithWaitList", &[self.queue, 0, 0], &[])
    }

    pub fn is_complete(self, event: usize) -> bool {
        let mut status = 1_i32;
        self.raw
            .ok("clGetEventInfo", &[event, 0x11d3, 4, out(&mut status)]);
        status == 0
    }

    pub fn kernel(self) -> usize {
        let program = self.raw.call(
            "clCreateProgramWithSource",
            &[self.context, 1, at(&at(KERNEL_C))],
        );
        self.raw.ok("clBuildProgram", &[program]);
        self.raw.call("clCreateKernel", &[program, at(c"mark")])
    }

    pub fn launch(self, kernel: usize) {
        self.raw.ok(
            "clEnqueueNDRangeKernel",
            &[self.queue, kernel, 1, 0, at(&1_usize)],
        );
    }
}
