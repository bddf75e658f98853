//! Plain OpenCL with only the further calls that waits with a limit need. It tells the driver's
//! share of our cost from our own.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ptr::{null, null_mut};

use crate::bench::opencl::OpenCl;
use crate::bench::raw::{Handle, Owner, call, table};
use crate::bench::side::{Launch, On, QUEUES, Result, Side};

table!(Driver {
    clEnqueueMarkerWithWaitList(Handle, u32, *const Handle, *mut Handle) -> i32;
    clFlush(Handle) -> i32;
    clGetEventInfo(Handle, u32, usize, *mut i32, *mut usize) -> i32;
    clWaitForEvents(u32, *const Handle) -> i32;
    clReleaseEvent(Handle) -> i32;
});

const EXECUTION_STATUS: u32 = 0x11D3;
/// As polyqueue's under the default time-out, which must tell slow from stuck.
const LAUNCHES_PER_MARKER: usize = 60;
/// With this many markers in flight, the last but one is polled.
const CROWDED: usize = 3;

pub struct Bounded {
    plain: OpenCl,
    cl: &'static Driver,
    unmarked: [Cell<usize>; QUEUES],
    markers: [RefCell<VecDeque<Handle>>; QUEUES],
    /// Released after the next flush, when that delays no work.
    spent: RefCell<Vec<Handle>>,
}

impl Bounded {
    pub fn new(name: &str) -> Result<Self> {
        Ok(Self {
            plain: OpenCl::new(name, QUEUES)?,
            cl: Driver::load(OpenCl::VARIABLE, &OpenCl::LIBRARIES)?,
            unmarked: Default::default(),
            markers: Default::default(),
            spent: Default::default(),
        })
    }

    /// Returns how many markers are in flight.
    fn mark(&self, queue: usize) -> Result<usize> {
        let (cl, raw, mut marker) = (self.cl, self.plain.queues[queue], null_mut());
        // SAFETY: the queue is alive, and each spent marker is ours.
        unsafe {
            call!(cl, clEnqueueMarkerWithWaitList(raw, 0, null(), &mut marker))?;
            call!(cl, clFlush(raw))?;
            for spent in self.spent.borrow_mut().drain(..) {
                call!(cl, clReleaseEvent(spent))?;
            }
        }
        self.unmarked[queue].set(0);
        let mut markers = self.markers[queue].borrow_mut();
        markers.push_back(marker);
        Ok(markers.len())
    }

    /// Whether the first `count` markers have completed, in which case they are spent.
    fn poll(&self, queue: usize, count: usize) -> Result<bool> {
        let mut markers = self.markers[queue].borrow_mut();
        let (cl, marker, mut status) = (self.cl, markers[count - 1], 0);
        // SAFETY: the marker is alive, and its status is one integer.
        unsafe {
            call!(
                cl,
                clGetEventInfo(marker, EXECUTION_STATUS, 4, &mut status, null_mut())
            )?;
            if status > 0 {
                return Ok(false);
            }
            // Only a wait makes the work's writes visible, and reports its failure.
            call!(cl, clWaitForEvents(1, &marker))?;
        }
        self.spent.borrow_mut().extend(markers.drain(..count));
        Ok(true)
    }
}

impl Side for Bounded {
    type Buffer = Owner;

    fn alloc(&self, len: usize) -> Result<Owner> {
        self.plain.alloc(len)
    }

    fn write(&self, on: On, to: &Owner, data: &[f32]) -> Result<()> {
        self.plain.write(on, to, data)
    }

    fn read(&self, on: On, from: &Owner, data: &mut [f32]) -> Result<()> {
        self.plain.read(on, from, data)
    }

    fn launch(&self, on: On, launch: &Launch<'_, Owner>) -> Result<()> {
        self.plain.launch(on, launch)?;
        let unmarked = &self.unmarked[on.queue];
        // A launch with an event shows progress by itself.
        unmarked.set(on.signal.map_or(unmarked.get() + 1, |_| 0));
        if unmarked.get() == LAUNCHES_PER_MARKER
            && let in_flight @ CROWDED.. = self.mark(on.queue)?
        {
            self.poll(on.queue, in_flight - 1)?;
        }
        Ok(())
    }

    fn finish(&self, queue: usize) -> Result<()> {
        let in_flight = self.mark(queue)?;
        while !self.poll(queue, in_flight)? {}
        Ok(())
    }
}
