//! Running code: kernels, graphs, host functions and vendor libraries.

use std::sync::Arc;

use polyqueue_backends::scratch;

use super::{Queue, Target};
use crate::api::{Buffer, Graph, Native};
use crate::command::{Code, Command, HostStep, Launch, Operation, SpareLists};
use crate::error::{BoxError, Error, Result};
use crate::memory::{Mode, Region};
use crate::program::kernel::Forms;
use crate::program::{Args, Argument, Grid, Kernel, args, check};
use crate::sched::Ties;

impl Queue {
    /// Runs `kernel` once for each work-item of `grid`.
    ///
    /// A `const` or `constant` pointer parameter counts as a read of its buffer, and any other as a write.
    ///
    /// # Safety
    /// The kernel stays inside its arguments, has no data race, and writes through no `const` pointer,
    /// each time that the command runs: a graph or a range may run it again. Behind a checked launch on
    /// this queue that faults or is cancelled, it may still run, on whatever that left in its outputs.
    ///
    /// # Errors
    /// `InvalidArgument` if the arguments do not fit the signature or the group does not fit the grid,
    /// the kernel or the device. `Unsupported` for a signal where kernels cannot see one. Also those
    /// of [every enqueue](Queue#errors).
    pub unsafe fn launch(&self, kernel: &Kernel, grid: Grid, args: impl Args) -> Result<()> {
        self.with_launch::<false>(kernel, grid, args)
    }

    /// Like [`launch`](Self::launch), and safe: the kernel touches nothing outside its arguments and its
    /// own variables, and [`cancel`](Self::cancel) stops it.
    ///
    /// One that tries fails the queue with `KernelFault`, and leaves its outputs stale. It runs the
    /// portable source, never a native variant or a Rust host kernel. A data race gives unspecified
    /// values, and harms nothing else.
    ///
    /// # Errors
    /// Those of `launch` and of [`Kernel::prepare_checked`].
    pub fn launch_checked(&self, kernel: &Kernel, grid: Grid, args: impl Args) -> Result<()> {
        self.with_launch::<true>(kernel, grid, args)
    }

    #[inline(always)]
    fn with_launch<const CHECKED: bool>(
        &self,
        kernel: &Kernel,
        grid: Grid,
        args: impl Args,
    ) -> Result<()> {
        self.check_owns(kernel.context(), "the kernel")?;
        let locate = |error: Error| self.at_kernel(error, kernel);
        let count = args::count(&args);
        scratch!(arguments, count);
        scratch!(lowered, count);
        scratch!(accesses, count);
        let mut takes_signal = false;
        check::check(
            kernel,
            &args,
            #[inline(always)]
            |argument| {
                arguments.push(argument);
                lowered.push(argument.lower());
                if let Some(access) = argument.access() {
                    accesses.push(access);
                }
                takes_signal |= matches!(argument, Argument::Signals(_));
            },
        )
        .map_err(locate)?;
        let forms: Option<&Forms> = CHECKED.then(|| kernel.forms()).transpose()?;
        let limits = forms.map_or(kernel, |forms| &forms.full).group_limits();
        let Some(geometry) = &grid.fit(limits).map_err(locate)? else {
            return self.submit_nothing();
        };
        let launch = Launch {
            kernel,
            geometry,
            arguments: arguments.finish(),
            lowered: lowered.finish(),
            accesses: accesses.finish(),
            takes_signal,
        };
        match forms {
            Some(forms) => self.submit_checked(forms, &launch),
            None if kernel.is_always_checked() => self.submit_checked_if_possible(&launch),
            None => self.submit_launch(&launch),
        }
    }

    #[inline(never)]
    fn submit_checked(&self, forms: &Forms, launch: &Launch<'_>) -> Result<()> {
        let kernel = forms.choose(launch.geometry, launch.arguments);
        let kernel: &Kernel = kernel.map_err(|error| self.at_kernel(error, launch.kernel))?;
        self.submit_launch(&Launch { kernel, ..*launch })
    }

    /// A checked form may have lower limits, and the program must run all the same.
    #[cold]
    fn submit_checked_if_possible(&self, launch: &Launch<'_>) -> Result<()> {
        let items: usize = launch.geometry.group.iter().product();
        let forms = launch.kernel.forms().ok();
        let forms = forms.filter(|own| items <= own.full.max_group_size());
        let checked = forms.and_then(|own| own.choose(launch.geometry, launch.arguments).ok());
        let kernel: &Kernel = checked.unwrap_or(launch.kernel);
        self.submit_launch(&Launch { kernel, ..*launch })
    }

    /// Apart from `launch`, so that it is compiled once for all types of arguments.
    #[inline(never)]
    fn submit_launch(&self, launch: &Launch<'_>) -> Result<()> {
        match &self.target {
            Target::Live(queue) => {
                let completion = queue.enqueue(Command::Borrowed(launch), Ties::default())?;
                queue.force(completion.as_ref())
            }
            Target::Graph(recorder) => {
                recorder.keep(Command::Borrowed(launch).take(&mut SpareLists::default()))
            }
        }
    }

    #[cold]
    fn at_kernel(&self, error: Error, kernel: &Kernel) -> Error {
        let (queue, kernel) = (self.label(), kernel.name());
        error.at(format_args!("queue {queue:?}: kernel {kernel}"))
    }

    /// Runs a graph, as one command.
    ///
    /// # Errors
    /// Those of [every enqueue](Queue#errors).
    pub fn run(&self, graph: &Graph) -> Result<()> {
        self.check_owns(&graph.context, "the graph")?;
        match &self.target {
            _ if graph.sequence.works.is_empty() => self.submit_nothing(),
            Target::Graph(recorder) => recorder.keep_graph(graph),
            Target::Live(_) => self.submit(Operation::Sequence(graph.sequence.clone())),
        }
    }

    /// Runs `f` after all earlier commands and before all later ones, on a thread of the library's.
    ///
    /// It may block and call the API. If it returns an error or panics, the queue fails with
    /// `HostFunction`. If the queue fails first, `f` is dropped without being called.
    ///
    /// # Errors
    /// Those of [every enqueue](Queue#errors).
    #[track_caller]
    pub fn host_fn(&self, f: impl FnOnce() -> Result<(), BoxError> + Send + 'static) -> Result<()> {
        let step = HostStep::new("host function", Code::Host(Box::new(f)), Arc::default());
        self.submit(Operation::Host(step))
    }

    /// Calls a vendor library in queue order. `f` runs as a host function does, and what it enqueues
    /// on the native queue comes before all later commands.
    ///
    /// # Safety
    /// `f` enqueues only on the native queue that it is given, and touches only the buffers listed.
    ///
    /// # Errors
    /// Those of [every enqueue](Queue#errors).
    #[track_caller]
    pub unsafe fn native(
        &self,
        reads: &[Buffer<u8>],
        writes: &[Buffer<u8>],
        f: impl FnOnce(&Native) -> Result<(), BoxError> + Send + 'static,
    ) -> Result<()> {
        self.submit(Operation::Host(self.native_step(reads, writes, f)?))
    }

    /// Like [`native`](Self::native), but `f` runs as soon as all earlier commands are in the driver,
    /// without waiting for them to end, and on the caller's thread if nothing is held.
    ///
    /// If `f` returns an error or panics, the queue fails with `HostFunction`, wherever it ran.
    ///
    /// # Safety
    /// As for `native`, and `f` only enqueues: it neither waits for the device nor touches the buffers
    /// from the host. Like a [`launch`](Self::launch), its work may run behind a checked launch that
    /// faults or is cancelled.
    ///
    /// # Errors
    /// Those of [every enqueue](Queue#errors).
    #[track_caller]
    pub unsafe fn enqueue_native(
        &self,
        reads: &[Buffer<u8>],
        writes: &[Buffer<u8>],
        f: impl FnOnce(&Native) -> Result<(), BoxError> + Send + 'static,
    ) -> Result<()> {
        let mut step: Box<HostStep> = self.native_step(reads, writes, f)?;
        step.only_enqueues = true;
        self.submit(Operation::Host(step))
    }

    #[track_caller]
    fn native_step(
        &self,
        reads: &[Buffer<u8>],
        writes: &[Buffer<u8>],
        f: impl FnOnce(&Native) -> Result<(), BoxError> + Send + 'static,
    ) -> Result<Box<HostStep>> {
        let accesses = self.list_accesses(reads, (writes, Mode::Update))?;
        let listed = accesses.clone();
        let code = Code::Native(Box::new(move |handles| f(&Native::new(handles, listed))));
        Ok(HostStep::new(HostStep::NATIVE, code, accesses))
    }

    pub(super) fn list_accesses(
        &self,
        reads: &[Buffer<u8>],
        writes: (&[Buffer<u8>], Mode),
    ) -> Result<Arc<[(Region, Mode)]>> {
        let reads = reads.iter().map(|own| (&own.region, Mode::Read));
        let all = reads.chain(writes.0.iter().map(|own| (&own.region, writes.1)));
        (all.clone()).try_for_each(|(own, _)| self.check_owns(own.context(), "a buffer"))?;
        let mut used = all.filter(|(own, _)| own.len > 0);
        // A range of known length is collected in one allocation.
        Ok((0..used.clone().count())
            .map(|_| used.next().expect("so many"))
            .map(|(own, mode)| (own.region(), mode))
            .collect())
    }
}
