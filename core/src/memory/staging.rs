//! Pinned memory through which a queue's copies go, so that no driver holds a user's pointer.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use polyqueue_backends::{Device as _, DeviceKind, HostMemory, Op, Sharing};

use super::allocation::Region;
use super::host_bytes::HostBytes;
use super::pool::Lease;
use super::stores::Stores;
use crate::command::work::start_of;
use crate::driver::context::Context;
use crate::{ErrorKind, Result, limits};

const SMALLEST_BLOCK: usize = 4096;

/// A write of at least this size gets a driver event, so that its staging comes back early.
const URGENT_WRITE: usize = 256 << 10;

/// The staging that one queue has in flight.
pub struct Staging {
    context: Arc<Context>,
    /// With the count of operations at which each block is free again.
    blocks: VecDeque<(u64, Block)>,
    bytes: usize,
    stores: Stores,
}

struct Block {
    memory: Lease<HostMemory>,
    /// Which bytes of the whole copy it holds.
    range: Range<usize>,
    /// Where the bytes of a read go.
    sink: Option<Arc<HostBytes>>,
}

/// One piece of a copy, ready for the driver.
pub struct Chunk<'a> {
    block: Block,
    region: &'a Region,
    pub parts_left: usize,
}

impl Chunk<'_> {
    pub fn is_urgent(&self) -> bool {
        self.block.sink.is_some() || self.block.range.len() >= URGENT_WRITE
    }

    pub fn op(&self) -> Op<'_> {
        let (host, len) = (start_of(&self.block.memory), self.block.range.len());
        let mut device = self.region.place();
        device.offset += self.block.range.start;
        match self.block.sink {
            Some(_) => Op::Read {
                from: device,
                to: host,
                len,
            },
            None => Op::Write {
                from: host,
                to: device,
                len,
            },
        }
    }
}

impl Staging {
    pub fn new(context: &Arc<Context>) -> Self {
        Self {
            context: context.clone(),
            blocks: VecDeque::new(),
            bytes: 0,
            // Any other device may find the bytes in the host's caches.
            stores: match context.properties().kind {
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
        if let Some(Chunk { block, .. }) = &chunk {
            // SAFETY: `from` is as long as `to`, parts go in order, and the block fits the range.
            unsafe {
                from.take(
                    block.range.clone(),
                    block.memory.pointer.as_ptr(),
                    self.stores,
                )?
            };
        }
        Ok(chunk)
    }

    /// Piece `part` of a read, or `None` until this queue has given some staging back.
    pub fn read_chunk<'a>(
        &self,
        from: &'a Region,
        to: &Arc<HostBytes>,
        part: usize,
    ) -> Result<Option<Chunk<'a>>> {
        self.chunk(from, part, Some(to.clone()))
    }

    fn chunk<'a>(
        &self,
        region: &'a Region,
        part: usize,
        sink: Option<Arc<HostBytes>>,
    ) -> Result<Option<Chunk<'a>>> {
        let start = part * limits::STAGING_CHUNK;
        let range = start..region.len.min(start + limits::STAGING_CHUNK);
        let size = range.len().next_power_of_two().max(SMALLEST_BLOCK);
        let context = &self.context;
        let fits = self.bytes + size <= limits::STAGING_PER_QUEUE
            && context.staging.load(Ordering::Relaxed) + size <= limits::STAGING_PER_DEVICE;
        // A queue only ever waits for its own blocks, so one that is stuck stalls no other.
        let can_wait = !self.blocks.is_empty();
        if !fits && can_wait {
            return Ok(None);
        }
        let allocate = || context.call(|device| device.alloc_host(size, Sharing::Pinned));
        let memory = match context.pinned_memory.lease(size, allocate) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory && can_wait => return Ok(None),
            memory => memory?,
        };
        Ok(Some(Chunk {
            block: Block {
                memory,
                range,
                sink,
            },
            region,
            parts_left: region.len.div_ceil(limits::STAGING_CHUNK) - part - 1,
        }))
    }

    /// Keeps a chunk's block until `issued` operations have ended.
    pub fn keep(&mut self, mut chunk: Chunk<'_>, issued: u64, accepted: bool) {
        chunk.block.sink.take_if(|_| !accepted);
        let size = chunk.block.memory.size();
        self.bytes += size;
        self.context.staging.fetch_add(size, Ordering::Relaxed);
        self.blocks.push_back((issued, chunk.block));
    }

    /// Delivers the reads among the first `issued` operations, and gives their blocks back.
    pub fn retire(&mut self, issued: u64) {
        while let Some((_, block)) = self.blocks.pop_front_if(|(until, _)| *until <= issued) {
            if let Some(sink) = block.sink.filter(|_| self.context.lost().is_none()) {
                // SAFETY: the sink is as long as the region, and the device has filled the block.
                unsafe { sink.put(block.range, block.memory.pointer.as_ptr(), self.stores) };
            }
            let size = block.memory.size();
            self.bytes -= size;
            self.context.staging.fetch_sub(size, Ordering::Relaxed);
        }
    }

    pub fn leak(&mut self) {
        std::mem::forget(std::mem::take(&mut self.blocks));
    }
}
