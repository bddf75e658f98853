//! Short ways to call HIP.

use std::sync::atomic::Ordering::SeqCst;

use super::{Raw, at, out, word};

pub const COHERENT: usize = 0x4000_0000;

/// It says that it has started, and then spins until its second word is not 0.
const KERNEL: &std::ffi::CStr =
    c"extern \"C\" __global__ void spin(unsigned *started, unsigned *go) {
    atomicExch(started, 1);
    while (atomicAdd(go, 0) == 0) __builtin_amdgcn_s_sleep(1);
}";

#[derive(Clone, Copy)]
pub struct Hip(pub Raw);

impl Hip {
    pub fn open() -> Self {
        Self(Raw::open("POLYQUEUE_HIP_LIBRARY"))
    }

    pub fn stream(self) -> usize {
        self.0.make("hipStreamCreateWithFlags", &[], &[1])
    }

    pub fn memory(self, len: usize) -> usize {
        self.0.make("hipMalloc", &[], &[len])
    }

    pub fn host_word(self, flags: usize) -> usize {
        let address = self.0.make("hipHostMalloc", &[], &[4, flags]);
        word(address).store(0, SeqCst);
        address
    }

    pub fn record(self, stream: usize) -> usize {
        let event = self.0.make("hipEventCreateWithFlags", &[], &[0]);
        self.0.ok("hipEventRecord", &[event, stream]);
        event
    }

    /// Makes the stream stand still until the word at `address` is 1.
    pub fn hold(self, stream: usize, address: usize) {
        let args = [stream, address, 1, 0, u32::MAX as usize];
        self.0.ok("hipStreamWaitValue32", &args);
    }

    pub fn stream_behind(self, address: usize) -> usize {
        let stream = self.stream();
        self.hold(stream, address);
        stream
    }

    pub fn stuck_stream(self) -> usize {
        self.stream_behind(self.host_word(COHERENT))
    }

    pub fn is_idle(self, stream: usize) -> bool {
        self.0.status("hipStreamQuery", &[stream]) == 0
    }

    /// An executable graph with a fill of one byte.
    pub fn graph_that_fills(self, address: usize) -> usize {
        let stream = self.stream();
        self.0.ok("hipStreamBeginCapture", &[stream]);
        self.0.ok("hipMemsetD8Async", &[address, 0, 1, stream]);
        self.end_capture(stream)
    }

    /// Gives an executable graph.
    pub fn end_capture(self, stream: usize) -> usize {
        let graph = self.0.make("hipStreamEndCapture", &[stream], &[]);
        self.0.make("hipGraphInstantiateWithFlags", &[], &[graph])
    }

    pub fn module(self) -> usize {
        let program = self
            .0
            .make("hiprtcCreateProgram", &[], &[at(KERNEL), at(c"spin.hip")]);
        self.0.ok("hiprtcCompileProgram", &[program]);
        let mut code = vec![0_u8; self.0.make("hiprtcGetCodeSize", &[program], &[])];
        self.0
            .ok("hiprtcGetCode", &[program, code.as_mut_ptr() as usize]);
        self.0.ok("hiprtcDestroyProgram", &[out(&mut { program })]);
        self.0.make("hipModuleLoadData", &[], &[at(&code[..])])
    }

    pub fn function(self, module: usize) -> usize {
        self.0
            .make("hipModuleGetFunction", &[], &[module, at(c"spin")])
    }

    pub fn launch(self, function: usize, stream: usize, words: [usize; 2]) {
        let args = [at(&words[0]), at(&words[1])];
        self.0.ok(
            "hipModuleLaunchKernel",
            &[function, 1, 1, 1, 1, 1, 1, 0, stream, at(&args), 0],
        );
    }

    /// A stream whose kernel is now spinning on the word at `go`.
    pub fn spinning_on(self, go: usize) -> usize {
        let (stream, started) = (self.stream(), self.host_word(COHERENT));
        self.launch(self.function(self.module()), stream, [started, go]);
        while word(started).load(SeqCst) == 0 {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        stream
    }
}
