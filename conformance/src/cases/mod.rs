//! The cases, a file per topic. A `mod` line here is all the registration that a topic needs.
//!
//! ```text
//! use crate::harness::prelude::*;
//!
//! cases![a_fill_is_seen_by_a_later_kernel];
//!
//! fn a_fill_is_seen_by_a_later_kernel(cx: &Context) -> Outcome {
//!     let queue = cx.queue()?;
//!     let data = filled(&queue, 2)?;
//!     cx.kernels()?.step(&queue, &data, 10, 3)?;
//!     expect_all(&queue, &data, 23)
//! }
//! ```
//!
//! A case fails by `?` or by a panic. Cases follow each other in one process and on one device, so
//! each lets its work end; one that changes the process uses `Context::subprocess`.

mod all_events;
mod allocator;
mod batches;
mod blocking;
mod cache;
mod callbacks;
mod checked;
mod choice;
mod columns;
mod deadlock;
mod default_queue;
mod disruptive;
mod drops;
mod events;
mod failure;
mod futures;
mod graphs;
mod host_functions;
mod interop;
mod language;
#[cfg(target_pointer_width = "64")]
mod large;
mod launch;
mod limits;
mod memory;
mod native;
mod ordering;
mod pipeline;
mod polled;
#[cfg(unix)]
mod printing;
mod process;
mod profiling;
mod queues;
mod random;
mod ranges;
mod recovery;
mod repeats;
mod signals;
mod staging;
mod stock;
mod threads;
mod timeouts;
mod trace;
mod transfers;
mod two_devices;
mod variables;
mod views;
mod visits;
