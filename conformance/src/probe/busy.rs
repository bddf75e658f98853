//! Finding out whether something waits for a busy queue.
//!
//! The queue runs kernels that end by themselves. One that spun until it was released would need
//! coherent memory, which many devices lack, and could set off a display's watchdog.

use std::sync::Arc;
use std::time::{Duration, Instant};

use polyqueue_backends::{Arg, Device, Geometry, HostKernel, Kernel, Op, Queue, Result, Source};
use polyqueue_frontend::Input;

use super::rig::{BYTES, Lane, Rig, failure, has_ended, leak, start_of};

/// Below the 65,535 rounds after which llvmpipe leaves any loop.
const ROUNDS: u32 = 60_000;

/// About what a launch takes on a processor, for a host that has no compiler.
const HOST_LAUNCH: Duration = Duration::from_millis(5);

/// Drivers make an enqueue wait when about 1,000 commands are pending.
const MAX_LAUNCHES: u32 = 800;

/// How long news of one event may lag behind news of a later one.
const LAG: Duration = Duration::from_millis(10);

pub struct Busy {
    lane: Lane,
    kernel: &'static Kernel,
}

impl Busy {
    pub fn new(rig: &Rig) -> Result<Self> {
        let input = Input {
            source: include_str!("busy.cl"),
            features: rig.properties.features(),
            ..Input::default()
        };
        let unit = polyqueue_frontend::parse(&input).map_err(|error| failure(error.to_string()))?;
        let on_host: HostKernel = Arc::new(|_| std::thread::sleep(HOST_LAUNCH));
        let source = Source::Portable {
            unit: &unit,
            host_kernels: &[("busy".into(), on_host)],
        };
        let kernel = leak(rig.device.build(&source, None)?).kernel("busy")?;
        let mut busy = Self {
            lane: rig.lane()?,
            kernel: leak(kernel.ok_or_else(|| failure("the driver lost the kernel"))?),
        };
        // Some drivers compile at the first launch.
        busy.launch()?;
        busy.lane.finish()?;
        Ok(busy)
    }

    fn launch(&mut self) -> Result<()> {
        let state = Arg::Buffer(start_of(self.lane.memory), BYTES);
        let op = Op::Launch {
            kernel: self.kernel,
            geometry: &Geometry {
                dimensions: 1,
                global: [1; 3],
                group: [1; 3],
            },
            args: &[state, Arg::Value(&ROUNDS.to_ne_bytes())],
        };
        // SAFETY: the kernel touches one word of the buffer, and neither is ever freed.
        unsafe { self.lane.queue.submit(&op, false) }
    }

    /// Whether `action` ends only when the busy queue has. The queue gets more work each time,
    /// until the action either ends first or has taken `patience`. `prepare` runs while it is idle.
    /// `None` if the queue cannot be made busy.
    pub fn holds_up<T>(
        &mut self,
        patience: Duration,
        mut prepare: impl FnMut() -> Result<T>,
        mut action: impl FnMut(T, &mut Lane) -> Result<()>,
    ) -> Result<Option<bool>> {
        let mut launches = 1;
        loop {
            let prepared = prepare()?;
            (0..launches).try_for_each(|_| self.launch())?;
            let end = self.lane.event()?;
            if has_ended(end)? && launches == MAX_LAUNCHES {
                return Ok(None);
            }
            let start = Instant::now();
            action(prepared, &mut self.lane)?;
            let taken = start.elapsed();
            std::thread::sleep(LAG);
            if !has_ended(end)? {
                self.lane.finish()?;
                return Ok(Some(false));
            }
            if taken >= patience || launches == MAX_LAUNCHES {
                return Ok(Some(true));
            }
            self.lane.finish()?;
            let growth = (patience.as_secs_f64() / taken.as_secs_f64() * 1.2).min(4.0);
            launches = MAX_LAUNCHES.min((f64::from(launches) * growth).ceil() as u32);
        }
    }
}
