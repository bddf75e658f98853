//! The side that calls OpenCL directly. Its context and queues last until the process ends.

use std::cell::Cell;
use std::convert::Infallible;
use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering};

use polyqueue::Backend;

use super::raw::{Handle, Owner, call, check, is_named, table};
use super::side::{
    EVENTS, FullSide, GROUP, KERNEL_NAMES, Launch, On, Result, STEP_KERNELS, Side, StepLaunch,
};
use crate::blas::Blas;

type Callback = extern "system" fn(Handle, i32, Box<Gate>);
type Waits = *const Handle;

table!(Driver {
    clGetPlatformIDs(u32, *mut Handle, *mut u32) -> i32;
    clGetDeviceIDs(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
    clGetDeviceInfo(Handle, u32, usize, *mut u8, *mut usize) -> i32;
    clCreateContext(*const isize, u32, *const Handle, Handle, Handle, *mut i32) -> Handle;
    clCreateCommandQueue(Handle, Handle, u64, *mut i32) -> Handle;
    clCreateProgramWithSource(Handle, u32, *const *const u8, *const usize, *mut i32) -> Handle;
    clBuildProgram(Handle, u32, *const Handle, *const c_char, Handle, Handle) -> i32;
    clCreateKernel(Handle, *const c_char, *mut i32) -> Handle;
    clSetKernelArg(Handle, u32, usize, *const c_void) -> i32;
    clCreateBuffer(Handle, u64, usize, Handle, *mut i32) -> Handle;
    clReleaseMemObject(Handle) -> i32;
    clEnqueueMapBuffer(Handle, Handle, u32, u64, usize, usize, u32, Waits, *mut Handle, *mut i32) -> *mut c_void;
    clEnqueueUnmapMemObject(Handle, Handle, *mut c_void, u32, Waits, *mut Handle) -> i32;
    clEnqueueWriteBuffer(Handle, Handle, u32, usize, usize, *const f32, u32, Waits, *mut Handle) -> i32;
    clEnqueueReadBuffer(Handle, Handle, u32, usize, usize, *mut f32, u32, Waits, *mut Handle) -> i32;
    clEnqueueNDRangeKernel(Handle, Handle, u32, *const usize, *const usize, *const usize, u32, Waits, *mut Handle) -> i32;
    clEnqueueBarrierWithWaitList(Handle, u32, Waits, *mut Handle) -> i32;
    clCreateUserEvent(Handle, *mut i32) -> Handle;
    clSetUserEventStatus(Handle, i32) -> i32;
    clSetEventCallback(Handle, i32, Callback, Box<Gate>) -> i32;
    clReleaseEvent(Handle) -> i32;
    clFlush(Handle) -> i32;
    clFinish(Handle) -> i32;
});

const DEVICE_TYPE_ALL: u64 = 0xFFFF_FFFF;
const DEVICE_NAME: u32 = 0x102B;
const MEM_ALLOC_HOST_PTR: u64 = 1 << 4;
const MAP_READ_WRITE: u64 = 3;
const COMPLETE: i32 = 0;

/// Calls a function that returns an object, and takes a pointer to its status last.
macro_rules! create {
    ($table:expr, $name:ident($($arg:expr),*)) => {{
        let mut status = 0;
        let object = ($table.$name)($($arg,)* &mut status);
        check(stringify!($name), status).map(|()| object)
    }};
}

pub struct OpenCl {
    cl: &'static Driver,
    context: Handle,
    pub queues: Vec<Handle>,
    events: [Cell<Handle>; EVENTS],
    /// Those of `kernels.cl`, and then those of `steps.cl`.
    kernels: Vec<Handle>,
}

/// The user event that holds a queue back until its host function has run.
struct Gate {
    cl: &'static Driver,
    event: Handle,
    calls: &'static AtomicUsize,
}

/// A kernel argument's size and address.
type Argument = (usize, *const c_void);

fn argument<T>(value: &T) -> Argument {
    (size_of::<T>(), std::ptr::from_ref(value).cast())
}

fn find(cl: &Driver, name: &str) -> Result<Handle> {
    const ROOM: u32 = 64;
    let [mut platforms, mut devices] = [[null_mut(); ROOM as usize]; 2];
    let (mut count, mut found) = (0, [0; 1024]);
    // SAFETY: each call is told how much room it has.
    unsafe {
        call!(
            cl,
            clGetPlatformIDs(ROOM, platforms.as_mut_ptr(), &mut count)
        )?;
        for &platform in platforms.iter().take(count as usize) {
            let (mut count, list) = (0, devices.as_mut_ptr());
            // A platform with no device refuses.
            _ = (cl.clGetDeviceIDs)(platform, DEVICE_TYPE_ALL, ROOM, list, &mut count);
            for &device in devices.iter().take(count as usize) {
                let (room, text) = (found.len(), found.as_mut_ptr());
                call!(
                    cl,
                    clGetDeviceInfo(device, DEVICE_NAME, room, text, null_mut())
                )?;
                if is_named(&found, name) {
                    return Ok(device);
                }
            }
        }
    }
    Err(format!("no OpenCL device is named {name}").into())
}

impl OpenCl {
    pub const VARIABLE: &str = "POLYQUEUE_OPENCL_LIBRARY";
    pub const LIBRARIES: [&str; 3] = ["libOpenCL.so.1", "libOpenCL.so", "OpenCL.dll"];

    /// Opens the first device of this name.
    pub fn new(name: &str, queues: usize) -> Result<Self> {
        let cl = Driver::load(Self::VARIABLE, &Self::LIBRARIES)?;
        let (device, source, none) = (
            find(cl, name)?,
            concat!(include_str!("kernels.cl"), include_str!("steps.cl")),
            null_mut(),
        );
        let (mut queues, mut kernels) = (vec![none; queues], Vec::new());
        // SAFETY: each call gets handles that earlier calls made, and texts of the stated length.
        let context = unsafe {
            let context = create!(cl, clCreateContext(null(), 1, &device, none, none))?;
            let (text, len) = (source.as_ptr(), source.len());
            let program = create!(cl, clCreateProgramWithSource(context, 1, &text, &len))?;
            call!(
                cl,
                clBuildProgram(program, 1, &device, c"".as_ptr(), none, none)
            )?;
            let names = KERNEL_NAMES.into_iter().map(String::from);
            for name in names.chain((0..STEP_KERNELS).map(|n| format!("step{n}"))) {
                let name = CString::new(name)?;
                kernels.push(create!(cl, clCreateKernel(program, name.as_ptr()))?);
            }
            for queue in &mut queues {
                *queue = create!(cl, clCreateCommandQueue(context, device, 0))?;
            }
            context
        };
        Ok(Self {
            cl,
            context,
            queues,
            events: Default::default(),
            kernels,
        })
    }

    /// Enqueues a command with its wait list and event, and flushes if another queue will wait.
    fn enqueue(
        &self,
        on: On,
        command: impl FnOnce(Handle, u32, Waits, *mut Handle) -> Result<()>,
    ) -> Result<()> {
        let (queue, mut event) = (self.queues[on.queue], null_mut());
        let waits = on.wait.map_or(null(), |slot| self.events[slot].as_ptr());
        let out = on.signal.map_or(null_mut(), |_| &raw mut event);
        command(queue, on.wait.is_some().into(), waits, out)?;
        let Some(slot) = on.signal else {
            return Ok(());
        };
        let old = self.events[slot].replace(event);
        // SAFETY: the old event is ours, and the driver keeps it for any command that waits for it.
        unsafe {
            if !old.is_null() {
                call!(self.cl, clReleaseEvent(old))?;
            }
            call!(self.cl, clFlush(queue))
        }
    }

    /// # Safety
    /// `args` suit the kernel and the grid.
    unsafe fn start(&self, on: On, kernel: usize, items: usize, args: [Argument; 3]) -> Result<()> {
        let (cl, kernel) = (self.cl, self.kernels[kernel]);
        // SAFETY: the caller's promise is the same.
        self.enqueue(on, |queue, n, waits, event| unsafe {
            for (index, (size, value)) in (0..).zip(args) {
                call!(cl, clSetKernelArg(kernel, index, size, value))?;
            }
            call!(
                cl,
                clEnqueueNDRangeKernel(queue, kernel, 1, null(), &items, &GROUP, n, waits, event)
            )
        })
    }

    fn buffer(&self, flags: u64, len: usize) -> Result<Owner> {
        let cl = self.cl;
        // SAFETY: there is no host pointer, and the buffer is released once.
        unsafe {
            let buffer = create!(cl, clCreateBuffer(self.context, flags, 4 * len, null_mut()))?;
            let free = move |buffer| _ = (cl.clReleaseMemObject)(buffer);
            Ok(Owner(buffer, Box::new(free)))
        }
    }
}

impl Side for OpenCl {
    type Buffer = Owner;

    fn alloc(&self, len: usize) -> Result<Owner> {
        self.buffer(0, len)
    }

    fn write(&self, on: On, to: &Owner, data: &[f32]) -> Result<()> {
        let (bytes, data) = (size_of_val(data), data.as_ptr());
        // SAFETY: the buffer is as long as `data`, which outlives the copy.
        self.enqueue(on, |queue, n, waits, event| unsafe {
            call!(
                self.cl,
                clEnqueueWriteBuffer(queue, to.0, 0, 0, bytes, data, n, waits, event)
            )
        })
    }

    fn read(&self, on: On, from: &Owner, data: &mut [f32]) -> Result<()> {
        let (bytes, data) = (size_of_val(data), data.as_mut_ptr());
        // SAFETY: the buffer is as long as `data`, and the copy blocks.
        self.enqueue(on, |queue, n, waits, event| unsafe {
            call!(
                self.cl,
                clEnqueueReadBuffer(queue, from.0, 1, 0, bytes, data, n, waits, event)
            )
        })
    }

    fn launch(&self, on: On, launch: &Launch<'_, Owner>) -> Result<()> {
        let args = launch.buffers.map(|buffer| argument(&buffer.0));
        // SAFETY: both kernels take three buffers, which the workloads size for the grid.
        unsafe { self.start(on, launch.kernel as usize, launch.items, args) }
    }

    fn finish(&self, queue: usize) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(self.cl, clFinish(self.queues[queue])) }
    }
}

impl FullSide for OpenCl {
    type Pinned = (Owner, usize);
    type Graph = Infallible;
    type Blas = &'static Blas;

    fn step(&self, launch: &StepLaunch<'_, Owner>) -> Result<()> {
        let [x, word] = launch.buffers.map(|buffer| argument(&buffer.0));
        let (kernel, args) = (
            KERNEL_NAMES.len() + launch.kernel,
            [x, word, argument(&launch.addend)],
        );
        // SAFETY: these are what a step takes, and the workloads size the buffers for the grid.
        unsafe { self.start(On::default(), kernel, launch.items, args) }
    }

    fn blas(&self) -> Result<Self::Blas> {
        Blas::new(&Blas::find(Backend::OpenCl)?)
    }

    fn add(&self, blas: &Self::Blas, x: &Owner, y: &Owner) -> Result<()> {
        // SAFETY: all are of this device, and the buffers have that many floats.
        unsafe { blas.saxpy(self.queues[0], GROUP, [(x.0, 0), (y.0, 0)]) }
    }

    fn host_fn(&self, after: &Launch<'_, Owner>, calls: &'static AtomicUsize) -> Result<()> {
        extern "system" fn open(kernel: Handle, _: i32, gate: Box<Gate>) {
            gate.calls.fetch_add(1, Ordering::SeqCst);
            // SAFETY: both events were left to this callback, which runs once.
            unsafe {
                (gate.cl.clSetUserEventStatus)(gate.event, COMPLETE);
                (gate.cl.clReleaseEvent)(gate.event);
                (gate.cl.clReleaseEvent)(kernel);
            }
        }
        self.launch(
            On {
                signal: Some(0),
                ..On::default()
            },
            after,
        )?;
        let (cl, queue, kernel) = (self.cl, self.queues[0], self.events[0].take());
        // SAFETY: the events are alive until the callback releases them.
        unsafe {
            let event = create!(cl, clCreateUserEvent(self.context))?;
            call!(
                cl,
                clEnqueueBarrierWithWaitList(queue, 1, &event, null_mut())
            )?;
            let gate = Box::new(Gate { cl, event, calls });
            call!(cl, clSetEventCallback(kernel, COMPLETE, open, gate))
        }
    }

    fn record(&self, _: &[Launch<'_, Owner>]) -> Result<Option<Infallible>> {
        Ok(None)
    }

    fn replay(&self, graph: &Infallible) -> Result<()> {
        match *graph {}
    }

    fn pinned(&self, len: usize) -> Result<Self::Pinned> {
        let (cl, queue, buffer) = (
            self.cl,
            self.queues[0],
            self.buffer(MEM_ALLOC_HOST_PTR, len)?,
        );
        let (mem, bytes, none) = (buffer.0, 4 * len, null_mut());
        // SAFETY: the range is the whole buffer, which lives until it is unmapped.
        unsafe {
            let mapped = create!(
                cl,
                clEnqueueMapBuffer(queue, mem, 1, MAP_READ_WRITE, 0, bytes, 0, null(), none)
            )?;
            let unmap = move |mapped| {
                // The closure owns the whole buffer, not a copy of its handle.
                let buffer = &buffer;
                (cl.clEnqueueUnmapMemObject)(queue, buffer.0, mapped, 0, null(), none);
                (cl.clFinish)(queue);
            };
            Ok((Owner(mapped, Box::new(unmap)), len))
        }
    }

    fn contents<'a>(&self, (memory, len): &'a mut Self::Pinned) -> &'a mut [f32] {
        // SAFETY: the mapping has this length, and no copy is using it.
        unsafe { std::slice::from_raw_parts_mut(memory.0.cast(), *len) }
    }
}
