//! Recording a graph, on a stream that nothing else uses.

use std::sync::Arc;

use super::context::Context;
use super::graph::Graph;
use super::stream::Stream;
use super::sys;
use crate::{ErrorKind, Op, Result, Workaround};

/// `None` if the driver cannot capture these ops.
///
/// # Safety
/// As for `Device::record_graph`.
pub(super) unsafe fn record(context: &Arc<Context>, ops: &[Op<'_>]) -> Result<Option<Graph>> {
    let driver = context.driver;
    if !driver.dispatches_directly
        && (context.workarounds).has(Workaround::GraphsNeedDirectDispatch)
    {
        return Ok(None);
    }
    // HIP would run a stream write at once instead of capturing it.
    let capturable = |op: &Op| !matches!(op, Op::WriteSignal { .. } | Op::Graph(_));
    let (Some(api), true) = (
        &driver.graphs,
        !ops.is_empty() && ops.iter().all(capturable),
    ) else {
        return Ok(None);
    };
    let stream = Stream::new(context)?;
    let _bound = context.bind()?;
    let mut graph = Graph::empty(context, api);
    // SAFETY: the caller vouches for the ops, and the capture ends on every path.
    let (enqueued, ended) = unsafe {
        // In this mode no call of any thread is forbidden meanwhile.
        driver.check(api.begin_capture(stream.raw(), sys::CAPTURE_RELAXED))?;
        let enqueued = ops.iter().try_for_each(|op| stream.enqueue(op));
        (
            enqueued,
            api.end_capture(stream.raw(), &raw mut graph.source),
        )
    };
    // Another thread's wait for the whole device spoils a capture, whatever its mode.
    if let sys::CAPTURE_UNSUPPORTED..=sys::CAPTURE_WRONG_THREAD = ended.value {
        log::debug!("no native graph: {}", driver.error(ended));
        return Ok(None);
    }
    let made = enqueued.and(driver.check(ended)).and_then(|()| {
        // SAFETY: the capture ended well, and the driver writes one handle.
        driver.get(|out| unsafe { api.instantiate(out, graph.source, 0) })
    });
    match made {
        Ok(executable) => graph.executable = executable,
        Err(error) if error.kind == ErrorKind::Unsupported => return Ok(None),
        Err(error) => return Err(error),
    }
    Ok(Some(graph))
}
