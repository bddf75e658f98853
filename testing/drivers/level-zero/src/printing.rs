//! Kernels' output under `held-printf`.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// What a kernel has printed and the host has not been shown. It goes with the kernel.
pub(crate) type Output = Mutex<Vec<u8>>;

/// The kernels whose output the next successful wait on a list or an event shows.
#[derive(Default)]
pub(crate) struct Printers(Mutex<Vec<Weak<Output>>>);

impl Printers {
    pub fn add(&self, output: &Arc<Output>) {
        if simulated_engine::Switch::HeldPrintf.on() {
            self.0.lock().push(Arc::downgrade(output));
        }
    }

    pub fn print(&self) {
        for output in self.0.lock().drain(..).filter_map(|weak| weak.upgrade()) {
            let text = std::mem::take(&mut *output.lock());
            simulated_engine::print(&text);
        }
    }
}
