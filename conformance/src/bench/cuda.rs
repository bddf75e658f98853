//! The side that calls the CUDA driver directly. Its streams and module last until the process ends.

use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering};

use polyqueue::Backend;

use super::raw::{Handle, Owner, call, is_named, table};
use super::side::{
    EVENTS, FullSide, GROUP, KERNEL_NAMES, Launch, MATVEC_NAME, On, Result, STEP_KERNELS, Side,
    StepLaunch,
};
use crate::blas::Blas;

table!(Driver {
    cuInit(u32) -> i32;
    cuDeviceGet(*mut i32, i32) -> i32;
    cuDeviceGetName(*mut u8, i32, i32) -> i32;
    cuDeviceGetAttribute(*mut i32, i32, i32) -> i32;
    cuDevicePrimaryCtxRetain(*mut Handle, i32) -> i32;
    cuCtxSetCurrent(Handle) -> i32;
    cuModuleLoadData(*mut Handle, *const u8) -> i32;
    cuModuleGetFunction(*mut Handle, Handle, *const c_char) -> i32;
    cuStreamCreate(*mut Handle, u32) -> i32;
    cuStreamSynchronize(Handle) -> i32;
    cuStreamWaitEvent(Handle, Handle, u32) -> i32;
    cuEventCreate(*mut Handle, u32) -> i32;
    cuEventRecord(Handle, Handle) -> i32;
    cuMemAlloc_v2(*mut Handle, usize) -> i32;
    cuMemFree_v2(Handle) -> i32;
    cuMemAllocAsync(*mut Handle, usize, Handle) -> i32;
    cuMemFreeAsync(Handle, Handle) -> i32;
    cuMemAllocHost_v2(*mut Handle, usize) -> i32;
    cuMemFreeHost(Handle) -> i32;
    cuMemcpyHtoDAsync_v2(Handle, *const f32, usize, Handle) -> i32;
    cuMemcpyDtoHAsync_v2(*mut f32, Handle, usize, Handle) -> i32;
    cuLaunchKernel(Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *const *const c_void, Handle) -> i32;
    cuLaunchHostFunc(Handle, extern "system" fn(&AtomicUsize), &AtomicUsize) -> i32;
    cuStreamBeginCapture_v2(Handle, i32) -> i32;
    cuStreamEndCapture(Handle, *mut Handle) -> i32;
    cuGraphInstantiateWithFlags(*mut Handle, Handle, u64) -> i32;
    cuGraphLaunch(Handle, Handle) -> i32;
    cuGraphDestroy(Handle) -> i32;
    cuGraphExecDestroy(Handle) -> i32;
});

table!(Nvrtc {
    nvrtcCreateProgram(*mut Handle, *const c_char, *const c_char, i32, *const c_void, *const c_void) -> i32;
    nvrtcCompileProgram(Handle, i32, *const *const c_char) -> i32;
    nvrtcGetCUBINSize(Handle, *mut usize) -> i32;
    nvrtcGetCUBIN(Handle, *mut u8) -> i32;
});

const CAPABILITY_MAJOR: i32 = 75;
const CAPABILITY_MINOR: i32 = 76;
const STREAM_NON_BLOCKING: u32 = 1;
const EVENT_DISABLE_TIMING: u32 = 2;
const CAPTURE_THREAD_LOCAL: i32 = 1;

pub struct Cuda {
    cu: &'static Driver,
    streams: Vec<Handle>,
    events: [Handle; EVENTS],
    /// Those of `kernels.cu`, and then those of `steps.cl`.
    kernels: Vec<Handle>,
}

fn compile(major: i32, minor: i32) -> Result<Vec<u8>> {
    let names = [
        "libnvrtc.so.13",
        "libnvrtc.so.12",
        "nvrtc64_130_0.dll",
        "nvrtc64_120_0.dll",
    ];
    let rtc = Nvrtc::load("POLYQUEUE_NVRTC_LIBRARY", &names)?;
    let source = CString::new(concat!(
        include_str!("kernels.cu"),
        include_str!("steps.cl")
    ))?;
    let option = CString::new(format!("-arch=sm_{major}{minor}"))?;
    let (mut program, mut len, name) = (null_mut(), 0, c"kernels.cu".as_ptr());
    // SAFETY: the texts end in NUL, and the code gets the room that it asks for.
    unsafe {
        call!(
            rtc,
            nvrtcCreateProgram(&mut program, source.as_ptr(), name, 0, null(), null())
        )?;
        call!(rtc, nvrtcCompileProgram(program, 1, &option.as_ptr()))?;
        call!(rtc, nvrtcGetCUBINSize(program, &mut len))?;
        let mut code = vec![0; len];
        call!(rtc, nvrtcGetCUBIN(program, code.as_mut_ptr()))?;
        Ok(code)
    }
}

impl Cuda {
    /// Opens the first device of this name from `ordinal` on, for the calling thread.
    pub fn new(name: &str, mut ordinal: i32, queues: usize) -> Result<Self> {
        let cu = Driver::load("POLYQUEUE_CUDA_LIBRARY", &["libcuda.so.1", "nvcuda.dll"])?;
        let mut this = Self {
            cu,
            streams: vec![null_mut(); queues],
            events: [null_mut(); EVENTS],
            kernels: Vec::new(),
        };
        let (mut device, mut found, mut major, mut minor) = (0, [0; 256], 0, 0);
        let (mut context, mut module) = (null_mut(), null_mut());
        // SAFETY: each call gets room for what it writes, and handles that earlier calls made.
        unsafe {
            call!(cu, cuInit(0))?;
            while !is_named(&found, name) {
                call!(cu, cuDeviceGet(&mut device, ordinal))?;
                call!(
                    cu,
                    cuDeviceGetName(found.as_mut_ptr(), found.len() as i32, device)
                )?;
                ordinal += 1;
            }
            call!(
                cu,
                cuDeviceGetAttribute(&mut major, CAPABILITY_MAJOR, device)
            )?;
            call!(
                cu,
                cuDeviceGetAttribute(&mut minor, CAPABILITY_MINOR, device)
            )?;
            call!(cu, cuDevicePrimaryCtxRetain(&mut context, device))?;
            call!(cu, cuCtxSetCurrent(context))?;
            call!(
                cu,
                cuModuleLoadData(&mut module, compile(major, minor)?.as_ptr())
            )?;
            let names = KERNEL_NAMES
                .into_iter()
                .chain([MATVEC_NAME])
                .map(String::from);
            for name in names.chain((0..STEP_KERNELS).map(|n| format!("step{n}"))) {
                let (mut kernel, name) = (null_mut(), CString::new(name)?);
                call!(cu, cuModuleGetFunction(&mut kernel, module, name.as_ptr()))?;
                this.kernels.push(kernel);
            }
            for stream in &mut this.streams {
                call!(cu, cuStreamCreate(stream, STREAM_NON_BLOCKING))?;
            }
            for event in &mut this.events {
                call!(cu, cuEventCreate(event, EVENT_DISABLE_TIMING))?;
            }
        }
        Ok(this)
    }

    /// # Safety
    /// `args` points to arguments that suit the kernel and the grid.
    unsafe fn start(
        &self,
        on: On,
        kernel: usize,
        items: usize,
        args: [*const c_void; 3],
    ) -> Result<()> {
        let (kernel, args, none) = (self.kernels[kernel], args.as_ptr(), null_mut());
        let (groups, size) = ((items / GROUP) as u32, GROUP as u32);
        // SAFETY: the caller's promise is the same.
        self.enqueue(on, |stream| unsafe {
            call!(
                self.cu,
                cuLaunchKernel(kernel, groups, 1, 1, size, 1, 1, 0, stream, args, none)
            )
        })
    }

    /// Puts a command on its stream, between its events.
    fn enqueue(&self, on: On, command: impl FnOnce(Handle) -> Result<()>) -> Result<()> {
        let stream = self.streams[on.queue];
        if let Some(event) = on.wait {
            // SAFETY: both handles are alive.
            unsafe { call!(self.cu, cuStreamWaitEvent(stream, self.events[event], 0)) }?;
        }
        command(stream)?;
        match on.signal {
            // SAFETY: both handles are alive, and an earlier wait keeps the earlier record.
            Some(event) => unsafe { call!(self.cu, cuEventRecord(self.events[event], stream)) },
            None => Ok(()),
        }
    }
}

/// Owns what `make` writes.
fn owned(
    make: impl FnOnce(*mut Handle) -> Result<()>,
    free: unsafe extern "system" fn(Handle) -> i32,
) -> Result<Owner> {
    let mut handle = null_mut();
    make(&mut handle)?;
    // SAFETY: each caller names the function that frees what it makes.
    let free = move |handle| _ = unsafe { free(handle) };
    Ok(Owner(handle, Box::new(free)))
}

impl Side for Cuda {
    type Buffer = Owner;

    fn alloc(&self, len: usize) -> Result<Owner> {
        // SAFETY: the driver writes one address.
        let make = |out| unsafe { call!(self.cu, cuMemAlloc_v2(out, 4 * len)) };
        owned(make, self.cu.cuMemFree_v2)
    }

    fn alloc_briefly(&self, len: usize) -> Result<Owner> {
        let (cu, stream, mut address) = (self.cu, self.streams[0], null_mut());
        // SAFETY: the memory is allocated, used and freed in the order of one stream.
        unsafe {
            call!(cu, cuMemAllocAsync(&mut address, 4 * len, stream))?;
            let free = move |address| _ = (cu.cuMemFreeAsync)(address, stream);
            Ok(Owner(address, Box::new(free)))
        }
    }

    fn write(&self, on: On, to: &Owner, data: &[f32]) -> Result<()> {
        // SAFETY: the buffer is as long as `data`, which outlives the copy.
        self.enqueue(on, |stream| unsafe {
            call!(
                self.cu,
                cuMemcpyHtoDAsync_v2(to.0, data.as_ptr(), 4 * data.len(), stream)
            )
        })
    }

    fn read(&self, on: On, from: &Owner, data: &mut [f32]) -> Result<()> {
        // SAFETY: the buffer is as long as `data`, and the copy ends before this returns.
        self.enqueue(on, |stream| unsafe {
            call!(
                self.cu,
                cuMemcpyDtoHAsync_v2(data.as_mut_ptr(), from.0, 4 * data.len(), stream)
            )
        })?;
        self.finish(on.queue)
    }

    fn launch(&self, on: On, launch: &Launch<'_, Owner>) -> Result<()> {
        let args = launch.buffers.map(|buffer| (&raw const buffer.0).cast());
        // SAFETY: these kernels take three buffers, which the workloads size for the grid.
        unsafe { self.start(on, launch.kernel as usize, launch.items, args) }
    }

    fn finish(&self, queue: usize) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { call!(self.cu, cuStreamSynchronize(self.streams[queue])) }
    }
}

impl FullSide for Cuda {
    type Pinned = (Owner, usize);
    type Graph = Owner;
    type Blas = &'static Blas;

    fn step(&self, launch: &StepLaunch<'_, Owner>) -> Result<()> {
        let [x, word] = launch.buffers.map(|buffer| (&raw const buffer.0).cast());
        let kernel: usize = self.kernels.len() - STEP_KERNELS + launch.kernel;
        let args = [x, word, (&raw const launch.addend).cast()];
        // SAFETY: these are what a step takes, and the workloads size the buffers for the grid.
        unsafe { self.start(On::default(), kernel, launch.items, args) }
    }

    fn blas(&self) -> Result<Self::Blas> {
        Blas::new(&Blas::find(Backend::Cuda)?)
    }

    fn add(&self, blas: &Self::Blas, x: &Owner, y: &Owner) -> Result<()> {
        // SAFETY: all are of this device, and the buffers have that many floats.
        unsafe { blas.saxpy(self.streams[0], GROUP, [(x.0, 0), (y.0, 0)]) }
    }

    fn host_fn(&self, after: &Launch<'_, Owner>, calls: &'static AtomicUsize) -> Result<()> {
        extern "system" fn count(calls: &AtomicUsize) {
            calls.fetch_add(1, Ordering::SeqCst);
        }
        self.launch(On::default(), after)?;
        // SAFETY: the function calls no driver, and its argument lives for ever.
        unsafe { call!(self.cu, cuLaunchHostFunc(self.streams[0], count, calls)) }
    }

    fn record(&self, launches: &[Launch<'_, Owner>]) -> Result<Option<Owner>> {
        let (cu, stream) = (self.cu, self.streams[0]);
        // SAFETY: the stream is alive, and each call writes one handle.
        unsafe {
            call!(cu, cuStreamBeginCapture_v2(stream, CAPTURE_THREAD_LOCAL))?;
            (launches.iter()).try_for_each(|launch| self.launch(On::default(), launch))?;
            let graph = owned(
                |out| call!(cu, cuStreamEndCapture(stream, out)),
                cu.cuGraphDestroy,
            )?;
            let make = |out| call!(cu, cuGraphInstantiateWithFlags(out, graph.0, 0));
            owned(make, cu.cuGraphExecDestroy).map(Some)
        }
    }

    fn replay(&self, graph: &Owner) -> Result<()> {
        // SAFETY: the graph and its buffers are alive.
        unsafe { call!(self.cu, cuGraphLaunch(graph.0, self.streams[0])) }
    }

    fn pinned(&self, len: usize) -> Result<Self::Pinned> {
        // SAFETY: the driver writes one pointer.
        let make = |out| unsafe { call!(self.cu, cuMemAllocHost_v2(out, 4 * len)) };
        Ok((owned(make, self.cu.cuMemFreeHost)?, len))
    }

    fn contents<'a>(&self, (memory, len): &'a mut Self::Pinned) -> &'a mut [f32] {
        // SAFETY: the memory has this length, and no copy is using it.
        unsafe { std::slice::from_raw_parts_mut(memory.0.cast(), *len) }
    }
}
