//! Pinned memory through which a queue's copies go, so that no driver holds a user's pointer.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use polyqueue_backends::{DeviceKind, Op, SMALL_WRITE};

use super::allocator::Allocator;
use super::block::Region;
use super::host_bytes::HostBytes;
use super::host_pool::Lease;
use super::stores::Stores;
use crate::config::limits;
use crate::error::{ErrorKind, Result};

const SMALLEST_BUFFER: usize = 4096;

/// A write of at least this size gets a driver event, so that its staging comes back early.
const URGENT_WRITE: usize = 256 << 10;

const RING_BYTES: usize = limits::IN_FLIGHT as usize * SMALL_WRITE;

/// The staging that one queue has in flight.
pub struct Staging {
    allocator: Arc<Allocator>,
    /// With the count of operations at which each buffer is free again.
    buffers: VecDeque<(u64, Buffer)>,
    bytes: usize,
    /// For small writes, and the place of the last.
    ring: Option<Arc<Lease>>,
    ring_offset: usize,
    stores: Stores,
}

struct Buffer {
    memory: Lease,
    /// Which bytes of the whole copy it holds.
    range: Range<usize>,
    /// Where the bytes of a read go.
    sink: Option<Arc<HostBytes>>,
}

/// One piece of a copy, ready for the driver.
pub struct Chunk<'a> {
    buffer: Buffer,
    region: &'a Region,
    pub parts_left: usize,
}

impl Buffer {
    fn start(&self) -> *mut u8 {
        self.memory.pointer.as_ptr()
    }
}

impl Chunk<'_> {
    pub fn is_urgent(&self) -> bool {
        self.buffer.sink.is_some() || self.buffer.range.len() >= URGENT_WRITE
    }

    pub fn op(&self) -> Op<'_> {
        let (host, len) = (self.buffer.memory.at(0), self.buffer.range.len());
        let mut device = self.region.place();
        device.offset += self.buffer.range.start;
        if self.buffer.sink.is_some() {
            let (from, to) = (device, host);
            return Op::Read { from, to, len };
        }
        let (from, to) = (host, device);
        Op::Write { from, to, len }
    }
}

impl Staging {
    pub fn new(allocator: &Arc<Allocator>) -> Self {
        Self {
            allocator: allocator.clone(),
            buffers: VecDeque::new(),
            bytes: 0,
            ring: None,
            ring_offset: 0,
            // Any other device may find the bytes in the host's caches.
            stores: match allocator.context.properties().kind {
                DeviceKind::DiscreteGpu => Stores::Streaming,
                _ => Stores::Cached,
            },
        }
    }

    /// Piece `part` of a write, or `None` until this queue has given some staging back.
    pub fn write_chunk<'a>(
        &self,
        from: &HostBytes,
        to: &'a Region,
        part: usize,
    ) -> Result<Option<Chunk<'a>>> {
        let chunk = self.chunk(to, part, None)?;
        if let Some(Chunk { buffer, .. }) = &chunk {
            // SAFETY: `from` is as long as `to`, parts go in order, and the buffer fits the range.
            unsafe { from.take(buffer.range.clone(), buffer.start(), self.stores)? };
        }
        Ok(chunk)
    }

    /// Puts the bytes of a small write where they stay until the driver has had `IN_FLIGHT` more.
    pub fn keep_small(&mut self, bytes: &[u8; SMALL_WRITE]) -> Result<(Arc<Lease>, usize)> {
        let ring: &Arc<Lease> = match &mut self.ring {
            Some(ring) => ring,
            empty => empty.insert(Arc::new(self.allocator.small_writes.lease(RING_BYTES)?)),
        };
        self.ring_offset = (self.ring_offset + SMALL_WRITE) % RING_BYTES;
        // SAFETY: the place lies in the ring, and the copy that last read it has ended.
        unsafe { ring.pointer.add(self.ring_offset).cast().write(*bytes) };
        Ok((ring.clone(), self.ring_offset))
    }

    /// The same for a read into `sink`; with none, its staging is still to be filled.
    pub fn chunk<'a>(
        &self,
        region: &'a Region,
        part: usize,
        sink: Option<Arc<HostBytes>>,
    ) -> Result<Option<Chunk<'a>>> {
        let start = part * limits::STAGING_CHUNK;
        let range = start..region.len.min(start + limits::STAGING_CHUNK);
        let size = range.len().next_power_of_two().max(SMALLEST_BUFFER);
        let (staging, pinned) = (&self.allocator.staging, &self.allocator.pinned);
        let fits = self.bytes + size <= limits::STAGING_PER_QUEUE
            && staging.load(Ordering::Relaxed) + size <= limits::STAGING_PER_DEVICE;
        // A queue only ever waits for its own buffers, so one that is stuck stalls no other.
        let can_wait = !self.buffers.is_empty();
        if !fits && can_wait {
            return Ok(None);
        }
        let memory = match pinned.lease(size) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory && can_wait => return Ok(None),
            memory => memory?,
        };
        Ok(Some(Chunk {
            buffer: Buffer {
                memory,
                range,
                sink,
            },
            region,
            parts_left: region.len.div_ceil(limits::STAGING_CHUNK) - part - 1,
        }))
    }

    /// Keeps a chunk's buffer until `issued` operations have ended.
    pub fn keep(&mut self, mut chunk: Chunk<'_>, issued: u64, accepted: bool) {
        chunk.buffer.sink.take_if(|_| !accepted);
        let size = chunk.buffer.memory.size;
        self.bytes += size;
        self.allocator.staging.fetch_add(size, Ordering::Relaxed);
        self.buffers.push_back((issued, chunk.buffer));
    }

    /// Delivers the reads among the first `issued` operations, and gives their buffers back.
    pub fn retire(&mut self, issued: u64) {
        while let Some((_, buffer)) = self.buffers.pop_front_if(|(until, _)| *until <= issued) {
            if let (Some(sink), None) = (&buffer.sink, self.allocator.context.lost()) {
                // SAFETY: the sink is as long as the region, and the device has filled the buffer.
                unsafe { sink.put(buffer.range.clone(), buffer.start(), self.stores) };
            }
            let size = buffer.memory.size;
            self.bytes -= size;
            self.allocator.staging.fetch_sub(size, Ordering::Relaxed);
        }
    }
}
