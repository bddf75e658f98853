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

/// Memory that returns to its pool when dropped.
pub struct Lease {
    memory: Option<Deferred<HostMemory>>,
    pub size: usize,
    pool: Arc<HostPool>,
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
        let (memory, pool) = (Some(memory), self.clone());
        Ok(Lease { memory, size, pool })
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
    pub fn at(&self, offset: usize) -> Place<'_, HostMemory> {
        let memory: &HostMemory = self;
        Place { memory, offset }
    }
}

impl Deref for Lease {
    type Target = HostMemory;
    fn deref(&self) -> &HostMemory {
        self.memory.as_ref().expect("present until dropped")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if process::is_forked() {
            return;
        }
        let mut stock = self.pool.stock.lock();
        let of_size = stock.by_size.entry(self.size).or_default();
        of_size.extend(self.memory.take());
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
