//! An open device with a queue, and safe ways to use them.

use std::time::{Duration, Instant};

use polyqueue_backends::{
    Adapter, AnyDevice, AnyEvent, AnyQueue, Arg, Device, Event, Geometry, HostMemory, Kernel,
    Memory, Op, Place, Properties, Queue, Sharing, Workarounds, discover,
};

pub const DEADLINE: Duration = Duration::from_secs(120);

pub struct Rig {
    pub queue: AnyQueue,
    pub device: AnyDevice,
    pub properties: &'static Properties,
}

/// Ends a test whose driver is absent, which CI does not allow.
pub fn skip(reason: &str) {
    assert_ne!(std::env::var("CI").as_deref(), Ok("true"), "{reason}");
    eprintln!("skipped: {reason}");
}

pub fn on_each_device(test: impl Fn(&str, Rig)) {
    let mut tested = false;
    for (api, found) in [
        ("hip", discover::hip()),
        ("cuda", discover::cuda()),
        ("opencl", discover::opencl()),
    ] {
        for adapter in &found.adapters {
            eprintln!("{api}: {}", adapter.properties.name);
            test(api, Rig::open(adapter, Workarounds::default()));
            tested = true;
        }
    }
    if !tested {
        skip("there is no HIP, CUDA or OpenCL device");
    }
}

pub fn at<M>(memory: &M, offset: usize) -> Place<'_, M> {
    Place { memory, offset }
}

pub fn completes(event: &AnyEvent, limit: Duration) -> bool {
    let start = Instant::now();
    while !event.wait(Duration::from_millis(1)).unwrap() {
        if start.elapsed() > limit {
            return false;
        }
    }
    true
}

pub fn submit(queue: &mut AnyQueue, op: &Op<'_>, sync_follows: bool) {
    // SAFETY: every test stays within bounds, and finishes its queues before it drops anything.
    unsafe { queue.submit(op, sync_follows) }.unwrap();
}

pub fn wait_for(queue: &mut AnyQueue, event: &AnyEvent) {
    // SAFETY: every test keeps its events until its queues have finished.
    unsafe { queue.wait_event(event) }.unwrap();
}

pub fn copy<'a>(from: Place<'a>, to: Place<'a>, len: usize) -> Op<'a> {
    Op::Copy { from, to, len }
}

pub fn fill<'a>(to: Place<'a>, len: usize, pattern: &'a [u8]) -> Op<'a> {
    Op::Fill { to, len, pattern }
}

/// Bytes with no short period, so that a wrong offset shows.
pub fn noise(len: usize) -> Vec<u8> {
    (0..len).map(|i| (i * 31 + i / 251) as u8).collect()
}

impl Rig {
    pub fn open(adapter: &'static Adapter, workarounds: Workarounds) -> Self {
        let device = adapter.open(workarounds).unwrap();
        Self {
            queue: device.create_queue().unwrap(),
            device,
            properties: &adapter.properties,
        }
    }

    pub fn finish(&mut self) {
        assert!(completes(&self.queue.sync_event().unwrap(), DEADLINE));
    }

    pub fn run(&mut self, op: &Op<'_>) {
        submit(&mut self.queue, op, true);
        self.finish();
    }

    fn pinned(&self, len: usize) -> HostMemory {
        let pinned = self.device.alloc_host(len, Sharing::Pinned).unwrap();
        assert!(pinned.pointer.addr().get().is_multiple_of(128));
        pinned
    }

    pub fn upload(&mut self, bytes: &[u8]) -> Memory {
        let len = bytes.len();
        let (memory, pinned) = (self.device.alloc(len).unwrap(), self.pinned(len + 3));
        // SAFETY: the range is within the new allocation.
        unsafe { (pinned.pointer.as_ptr().add(3)).copy_from(bytes.as_ptr(), len) };
        let (from, to) = (at(&pinned, 3), at(&memory, 0));
        self.run(&Op::Write { from, to, len });
        memory
    }

    pub fn download(&mut self, memory: &Memory, len: usize) -> Vec<u8> {
        let pinned = self.pinned(len + 5);
        let (from, to) = (at(memory, 0), at(&pinned, 5));
        self.run(&Op::Read { from, to, len });
        // SAFETY: the finished read wrote this range.
        unsafe { std::slice::from_raw_parts(pinned.pointer.as_ptr().add(5), len) }.to_vec()
    }
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    let (words, _) = bytes.as_chunks();
    words.iter().copied().map(u32::from_ne_bytes).collect()
}

pub fn linear(items: usize, group: usize) -> Geometry {
    Geometry {
        dimensions: 1,
        global: [items, 1, 1],
        group: [group, 1, 1],
    }
}

pub fn launch<'a>(kernel: &'a Kernel, geometry: &'a Geometry, args: &'a [Arg<'a>]) -> Op<'a> {
    Op::Launch {
        kernel,
        geometry,
        args,
    }
}
