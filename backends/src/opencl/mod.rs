//! OpenCL 1.2 and later.

mod context;
mod device;
mod discovery;
mod event;
mod kernel;
mod memory;
mod program;
mod queue;
mod status;
mod strided;
mod sys;
mod transfer;

pub use device::OpenClDevice;
pub(crate) use discovery::discover;
pub use event::OpenClEvent;
pub use queue::OpenClQueue;
