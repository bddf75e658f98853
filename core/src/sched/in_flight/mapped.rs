//! Where the device shares the host's memory, the host uses a buffer in place.

use std::ptr::NonNull;

use polyqueue_backends::{Mapping, Queue as _};

use super::InFlight;
use super::issue::HEAVY;
use crate::config::limits;
use crate::error::Result;
use crate::memory::{HostBytes, Region, Stores};

/// What the first held command has mapped.
pub struct Mapped {
    region: Region,
    start: NonNull<u8>,
}

// SAFETY: the address is of plain bytes, which the region keeps and which are tied to no thread.
unsafe impl Send for Mapped {}

impl InFlight {
    /// The bytes may be used once the queue has drained, and until `unmap`.
    pub fn map(&mut self, region: &Region, mapping: Mapping) -> Result<NonNull<u8>> {
        self.end_burst()?;
        self.count(1, HEAVY);
        // SAFETY: the memory is mappable, and the command that uses it has been ordered.
        let start =
            (self.queue).call(|queue| unsafe { queue.map(region.place(), region.len, mapping) })?;
        let region: Region = region.clone();
        self.mapped = Some(Mapped { region, start });
        Ok(start)
    }

    /// Gives back what is mapped, if anything is.
    pub fn unmap(&mut self) -> Result<()> {
        let Some(Mapped { region, start }) = self.mapped.take() else {
            return Ok(());
        };
        self.count(1, 1);
        // SAFETY: this queue mapped it, and the host has done with it.
        (self.queue).call(|queue| unsafe { queue.unmap(region.place().memory, start) })
    }

    /// Whether a copy between the host and `region` is made in place, once `part`s of it are done.
    /// A write must not wait for earlier work, so it takes staging if there is any, or another
    /// library may have given the queue some.
    pub fn copies_in_place(&self, region: &Region, mapping: Mapping, part: usize) -> bool {
        match part {
            0 => {
                region.len > limits::STAGED_COPY
                    && region.place().memory.is_mappable
                    && !self.queue.is_adopted()
                    && (mapping == Mapping::Read || !self.is_busy())
            }
            _ => self.mapped.is_some(),
        }
    }

    /// Copies the piece that is mapped, and maps the next. Returns how many parts are left, or `None`
    /// while the mapping has not ended.
    pub fn copy_in_place(
        &mut self,
        (region, mapping): (&Region, Mapping),
        bytes: &HostBytes,
        part: usize,
    ) -> Result<Option<usize>> {
        if let Some(Mapped {
            region: piece,
            start,
        }) = &self.mapped
        {
            if self.is_busy() {
                return Ok(None);
            }
            let first: usize = piece.offset - region.offset;
            let (range, start) = (first..first + piece.len, start.as_ptr());
            // SAFETY: `bytes` are as long as the region, pieces go in order, and this one is mapped.
            unsafe {
                match mapping {
                    Mapping::Read => bytes.put(range, start, Stores::Cached),
                    _ => bytes.take(range, start, Stores::Cached)?,
                }
            }
            self.unmap()?;
        }
        let (next, pieces) = (
            part * limits::MAPPED_PIECE,
            region.len.div_ceil(limits::MAPPED_PIECE),
        );
        if part < pieces {
            self.map(
                &region.part(next, limits::MAPPED_PIECE.min(region.len - next)),
                mapping,
            )?;
        }
        Ok(Some(pieces - part))
    }
}
