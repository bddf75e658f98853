//! Reuses the host memory that a driver has pinned, since pinning is slow.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use polyqueue_backends::{Device as _, HostMemory, Place, Sharing};

use super::free_list::size_class;
use crate::config::limits;
use crate::driver::{Context, Deferred};
use crate::error::Result;
use crate::sys::{Mutex, process, rank};

pub struct HostPool {
    context: Arc<Context>,
    sharing: Sharing,
    stock: Mutex<Stock, { rank::STORE }>,
}

#[derive(Default)]
struct Stock {
    by_size: BTreeMap<usize, Vec<Deferred<HostMemory>>>,
    bytes: usize,
}

/// Memory that returns to its pool when dropped, or a part of such memory.
pub struct Lease {
    source: Source,
    pub size: usize,
}

enum Source {
    /// The memory is present until it goes back.
    Pool(Arc<HostPool>, Option<Deferred<HostMemory>>),
    /// Another lease, from an offset on.
    Part(Arc<Lease>, usize),
}

impl HostPool {
    pub fn new(context: &Arc<Context>, sharing: Sharing) -> Arc<Self> {
        Arc::new(Self {
            context: context.clone(),
            sharing,
            stock: Mutex::default(),
        })
    }

    pub fn lease(self: &Arc<Self>, bytes: usize) -> Result<Lease> {
        let (size, context) = (size_class(bytes), &self.context);
        let reused = self.stock.lock().take(size);
        let memory = match reused {
            Some(memory) => memory,
            None => context.defer(context.call(|device| device.alloc_host(size, self.sharing))?),
        };
        let source = Source::Pool(self.clone(), Some(memory));
        Ok(Lease { source, size })
    }

    pub fn shed_all(&self) {
        *self.stock.lock() = Stock::default();
    }
}

impl Stock {
    fn take(&mut self, size: usize) -> Option<Deferred<HostMemory>> {
        let memory = self.by_size.get_mut(&size)?.pop()?;
        self.bytes -= size;
        Some(memory)
    }
}

impl Lease {
    pub fn part(self: &Arc<Self>, offset: usize, size: usize) -> Self {
        assert!(offset + size <= self.size);
        let source = Source::Part(self.clone(), offset);
        Self { source, size }
    }

    pub fn at(&self, offset: usize) -> Place<'_, HostMemory> {
        match &self.source {
            Source::Pool(_, memory) => {
                let memory: &HostMemory = memory.as_ref().expect("present until dropped");
                Place { memory, offset }
            }
            Source::Part(whole, start) => whole.at(start + offset),
        }
    }
}

/// To all of the driver's memory, even for a part.
impl Deref for Lease {
    type Target = HostMemory;
    fn deref(&self) -> &HostMemory {
        self.at(0).memory
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Source::Pool(pool, memory) = &mut self.source else {
            return;
        };
        if process::is_forked() {
            return;
        }
        let mut stock = pool.stock.lock();
        let of_size = stock.by_size.entry(self.size).or_default();
        of_size.extend(memory.take());
        stock.bytes += self.size;
        while stock.bytes > limits::PINNED_KEPT
            && let Some(&largest) = stock.by_size.keys().next_back()
        {
            if stock.take(largest).is_none() {
                stock.by_size.remove(&largest);
            }
        }
    }
}
