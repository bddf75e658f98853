//! A device opened through the backends crate, with no core above it.
//!
//! A question may leave work that never ends, and a release could wait for that work. So all that
//! is made here is leaked, which also keeps it alive for as long as any command could need it.

use std::time::{Duration, Instant};

use polyqueue::Backend;
use polyqueue_backends::{
    AnyDevice, AnyEvent, AnyQueue, Device, Error, ErrorKind, Event, HostMemory, Memory, Op, Place,
    Properties, Queue, Result, Sharing, Workaround, Workarounds, discover,
};
use serde::{Deserialize, Serialize};

/// How long work may take when nothing is known to hold it back.
const LIMIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_micros(200);

/// The size of each test buffer. Drivers treat copies as small as this specially.
pub const BYTES: usize = 64;

/// The device to ask.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Subject {
    pub backend: String,
    pub index: usize,
}

pub struct Rig {
    pub device: &'static AnyDevice,
    pub properties: &'static Properties,
}

/// A queue with memory of its own.
pub struct Lane {
    pub queue: &'static mut AnyQueue,
    pub memory: &'static Memory,
    pinned: &'static HostMemory,
}

pub fn leak<T>(object: T) -> &'static mut T {
    Box::leak(Box::new(object))
}

pub fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Driver, message)
}

impl Rig {
    /// Switches off only the workarounds in question, so that one quirk does not pass for another.
    pub fn open(subject: &Subject, without: &[Workaround]) -> Result<Self> {
        let Subject { backend, index } = subject;
        let found = match backend.parse() {
            Ok(Backend::Hip) => discover::hip(),
            Ok(Backend::Cuda) => discover::cuda(),
            Ok(Backend::LevelZero) => discover::level_zero(),
            Ok(Backend::OpenCl) => discover::opencl(),
            Ok(Backend::Host) => discover::host(),
            _ => return Err(failure(format!("there is no backend {backend}"))),
        };
        let adapter = (found.adapters.get(*index))
            .ok_or_else(|| failure(format!("{backend} device {index} has gone")))?;
        let workarounds =
            (without.iter().copied()).fold(Workarounds::default(), Workarounds::without);
        Ok(Self {
            device: leak(adapter.open(workarounds)?),
            properties: &adapter.properties,
        })
    }

    /// A queue that has done each of its operations once, so that no first use is slow later.
    pub fn lane(&self) -> Result<Lane> {
        let mut lane = Lane {
            queue: leak(self.device.create_queue()?),
            memory: leak(self.device.alloc(BYTES)?),
            pinned: leak(self.device.alloc_host(BYTES, Sharing::Pinned)?),
        };
        lane.show(0)?;
        lane.write()?;
        lane.finish()?;
        Ok(lane)
    }
}

impl Lane {
    /// Enqueues work whose result, `value`, is for `shown` to see.
    pub fn show(&mut self, value: u8) -> Result<()> {
        let (memory, pinned, len) = (start_of(self.memory), start_of(self.pinned), BYTES);
        self.submit(&Op::Fill {
            to: memory,
            len,
            pattern: &[value],
        })?;
        self.submit(&Op::Read {
            from: memory,
            to: pinned,
            len,
        })
    }

    /// Looks at host memory, and calls no driver.
    pub fn shown(&self) -> u8 {
        // SAFETY: the byte is alive, and whatever value the device has left there is valid.
        unsafe { self.pinned.pointer.read_volatile() }
    }

    /// Enqueues a small copy to the device.
    pub fn write(&mut self) -> Result<()> {
        let (from, to) = (start_of(self.pinned), start_of(self.memory));
        self.submit(&Op::Write {
            from,
            to,
            len: BYTES,
        })
    }

    fn submit(&mut self, op: &Op<'_>) -> Result<()> {
        // SAFETY: the callers name the whole of this lane's own memory, which is never freed.
        unsafe { self.queue.submit(op, false) }
    }

    /// The end of the work so far, flushed only if the backend's workaround is on.
    pub fn event(&mut self) -> Result<&'static AnyEvent> {
        Ok(leak(self.queue.sync_event()?))
    }

    pub fn follow(&mut self, event: &'static AnyEvent) -> Result<()> {
        // SAFETY: the event is never dropped, and a process has one rig.
        unsafe { self.queue.wait_event(event) }
    }

    pub fn finish(&mut self) -> Result<()> {
        let end = self.event()?;
        self.queue.flush()?;
        await_end(end)
    }
}

pub fn start_of<M>(memory: &M) -> Place<'_, M> {
    Place { memory, offset: 0 }
}

/// Whether `happened` comes true within `limit`.
pub fn within(limit: Duration, mut happened: impl FnMut() -> Result<bool>) -> Result<bool> {
    let start = Instant::now();
    loop {
        // Read first, so that a process that was suspended still looks once more.
        let is_late = start.elapsed() >= limit;
        match happened()? {
            false if !is_late => std::thread::sleep(POLL),
            outcome => return Ok(outcome),
        }
    }
}

pub fn has_ended(event: &AnyEvent) -> Result<bool> {
    event.wait(Duration::ZERO)
}

/// Waits for work that has every reason to end.
pub fn await_end(event: &AnyEvent) -> Result<()> {
    match within(LIMIT, || has_ended(event))? {
        true => Ok(()),
        false => Err(failure(format!(
            "flushed work did not end within {LIMIT:?}"
        ))),
    }
}
