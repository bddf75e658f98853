//! A queue's gathered launches.

use super::chain::Chain;
use super::function::Dimensions;
use super::kernel::HipKernel;
use super::packed::Packed;
use super::stream::Stream;
use super::writer;
use crate::{Batch, Kernel, Op, Owned, Place, Recorder, Result, SMALL_WRITE};

/// A stream, and the launches that are to go to it next.
pub(super) struct Gathering {
    pub stream: Stream,
    pub launches: Packed,
}

impl Batch for Gathering {
    fn push(&mut self, op: &Op<'_>) -> bool {
        let Op::Launch {
            kernel,
            geometry,
            args,
        } = *op
        else {
            return false;
        };
        let kernel: &HipKernel = kernel.object.get();
        let dimensions = kernel.pack(geometry, args, |param| self.launches.param(param));
        dimensions.is_some_and(|own| self.launches.finish(kernel.function, own))
    }

    fn push_write(&mut self, host: &Kernel, to: Place<'_>, bytes: &[u8]) -> bool {
        let Some(function) = host.object.get::<HipKernel>().writer else {
            return false;
        };
        writer::pack(to, bytes, |param| self.launches.param(param));
        // One grid for any length, since it is dear to give a node another.
        (self.launches).finish(function, Dimensions::new([1; 3], [SMALL_WRITE, 1, 1], 0))
    }

    fn form(&self) -> usize {
        self.launches.len() * 2 + usize::from(self.launches.all_start_early())
    }

    unsafe fn recorder(&self) -> Recorder {
        // HIP looks up the memory behind each pointer that a node is given.
        let (context, launches) = (self.stream.context().clone(), self.launches.blank());
        // SAFETY: the caller keeps the kernels.
        Box::new(move || unsafe { Chain::new(&context, launches) }.map(Owned::new))
    }

    unsafe fn update(&mut self, graph: &mut Owned) -> Result<bool> {
        let context = self.stream.context();
        let _bound = context.bind()?;
        // SAFETY: the caller's promise is the same.
        unsafe { graph.get_mut::<Chain>().update(context, &mut self.launches) }
    }

    unsafe fn submit_as(&mut self, graph: &Owned) -> Result<()> {
        let context = self.stream.context();
        let _bound = context.bind()?;
        // SAFETY: the caller keeps the graph, and all that it names.
        (context.driver).check(unsafe { graph.get::<Chain>().graph.launch(self.stream.raw()) })
    }

    unsafe fn submit_one(&mut self, index: usize) -> Result<()> {
        let (context, stream) = (self.stream.context(), self.stream.raw());
        let _bound = context.bind()?;
        // SAFETY: the caller keeps what the launch names, and the context is bound.
        self.launches
            .with(index, |function, dimensions, params| unsafe {
                function.launch(context.device, stream, dimensions, params)
            })
    }

    fn clear(&mut self) {
        self.launches.clear();
    }
}
