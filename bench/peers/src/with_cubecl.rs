//! The side that goes through CubeCL's CUDA runtime, whose buffers order themselves.

use std::cell::RefCell;

use cubecl::cuda::{CudaDevice, CudaRuntime};
use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::stream_id::StreamId;

use crate::bench::side::{self, GROUP, Launch, On, QUEUES, Side};

type Float4 = Vector<f32, Const<4>>;

#[cube(launch_unchecked)]
fn tick(count: &mut Array<f32>, one: &Array<f32>, copy: &mut Array<f32>) {
    let sum = count[ABSOLUTE_POS] + one[ABSOLUTE_POS];
    count[ABSOLUTE_POS] = sum;
    copy[ABSOLUTE_POS] = sum;
}

#[cube(launch_unchecked)]
fn triad(a: &mut Array<Float4>, b: &Array<Float4>, c: &Array<Float4>) {
    a[ABSOLUTE_POS] = b[ABSOLUTE_POS] + Vector::new(3.0f32) * c[ABSOLUTE_POS];
}

pub struct CubeCl {
    streams: [ComputeClient<CudaRuntime>; QUEUES],
}

impl CubeCl {
    pub fn new(index: usize) -> Self {
        let streams = std::array::from_fn(|queue| {
            let mut client = CudaRuntime::client(&CudaDevice { index });
            let value = queue as u64;
            // SAFETY: each stream has this one client, on this one thread.
            unsafe { client.set_stream(StreamId { value }) };
            client
        });
        Self { streams }
    }
}

impl Side for CubeCl {
    type Buffer = (RefCell<Handle>, usize);

    fn alloc(&self, len: usize) -> side::Result<Self::Buffer> {
        Ok((RefCell::new(self.streams[0].empty(4 * len)), len))
    }

    /// CubeCL writes only to new memory.
    fn write(&self, on: On, (to, _): &Self::Buffer, data: &[f32]) -> side::Result<()> {
        to.replace(self.streams[on.queue].create_from_slice(f32::as_bytes(data)));
        Ok(())
    }

    fn read(&self, on: On, (from, _): &Self::Buffer, data: &mut [f32]) -> side::Result<()> {
        let bytes = self.streams[on.queue].read_one(from.borrow().clone())?;
        data.copy_from_slice(f32::from_bytes(&bytes));
        Ok(())
    }

    fn launch(&self, on: On, launch: &Launch<'_, Self::Buffer>) -> side::Result<()> {
        let client = &self.streams[on.queue];
        let count = CubeCount::Static((launch.items / GROUP) as u32, 1, 1);
        let size = CubeDim::new_1d(GROUP as u32);
        // SAFETY: each handle has the stated length, and the workloads size it for the grid.
        unsafe {
            let [a, b, c] = (launch.buffers)
                .map(|(handle, len)| ArrayArg::from_raw_parts(handle.borrow().clone(), *len));
            match launch.kernel {
                side::Kernel::Tick => tick::launch_unchecked(client, count, size, a, b, c),
                side::Kernel::Triad => triad::launch_unchecked(client, count, size, a, b, c),
                side::Kernel::Matvec => return Err("this side has no such kernel".into()),
            }
        }
        Ok(())
    }

    fn finish(&self, queue: usize) -> side::Result<()> {
        Ok(cubecl::future::block_on(self.streams[queue].sync())?)
    }
}
