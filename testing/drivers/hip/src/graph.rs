//! Stream capture and graphs.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use simulated_engine::ffi::{In, Out};
use simulated_engine::{Handle, Work, handles, violation};

use crate::module::KernelCall;
use crate::stream::{Stream, enqueue};
use crate::*;

/// Its nodes in a row, each with its handle. A capture is one node that has none.
#[derive(Clone, Default)]
struct Nodes(Vec<(Handle, Work)>);

struct Graph(Mutex<Nodes>);
struct GraphExec(Mutex<Nodes>);

fn create_graph(nodes: Nodes) -> Handle {
    handles::create(Graph(Mutex::new(nodes)), None, None).handle()
}

#[unsafe(no_mangle)]
extern "C" fn hipGraphCreate(graph: Out<Handle>, flags: u32) -> Code {
    call("hipGraphCreate", || {
        match (flags, Switch::NoGraphs.on()) {
            (0, false) => graph.set(create_graph(Nodes::default())),
            (0, true) => return Err(NOT_SUPPORTED),
            _ => return Err(INVALID_VALUE),
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipGraphAddKernelNode(
    node: Out<Handle>,
    graph: Handle,
    after: In<Handle>,
    count: usize,
    params: In<KernelCall>,
) -> Code {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    call("hipGraphAddKernelNode", || {
        let graph = handles::get::<Graph>(graph);
        let Nodes(nodes) = &mut *graph.0.lock();
        let last: Option<Handle> = nodes.last().map(|(handle, _)| *handle);
        if after.slice(count) != last.as_slice() {
            violation!("only a graph whose nodes are in a row is simulated");
        }
        let handle: Handle = NEXT.fetch_add(1, Ordering::Relaxed);
        nodes.push((handle, params.slice(1)[0].work()?));
        node.set(handle);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipGraphExecKernelNodeSetParams(
    exec: Handle,
    node: Handle,
    params: In<KernelCall>,
) -> Code {
    call("hipGraphExecKernelNodeSetParams", || {
        let exec = handles::get::<GraphExec>(exec);
        // HIP's documents do not say what becomes of a run that has not ended.
        exec.check_unused("updated");
        delay(Switch::SlowUpdates);
        let Nodes(nodes) = &mut *exec.0.lock();
        let (_, work) =
            (nodes.iter_mut().find(|(handle, _)| *handle == node)).ok_or(INVALID_VALUE)?;
        *work = params.slice(1)[0].work()?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamBeginCapture(stream: Handle, mode: u32) -> Code {
    call("hipStreamBeginCapture", || {
        let stream = handles::get::<Stream>(stream);
        let mut capture = stream.capture.lock();
        if capture.is_some() {
            return Err(ILLEGAL_STATE);
        }
        *capture = Some(Ok(Work::default()));
        crate::capture::begin(stream.handle(), mode);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamEndCapture(stream: Handle, graph: Out<Handle>) -> Code {
    call("hipStreamEndCapture", || {
        graph.set(0);
        crate::capture::end(stream);
        let capture = handles::get::<Stream>(stream).capture.lock().take();
        graph.set(create_graph(Nodes(vec![(
            0,
            capture.ok_or(ILLEGAL_STATE)??,
        )])));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipGraphInstantiateWithFlags(exec: Out<Handle>, graph: Handle, _flags: u64) -> Code {
    call("hipGraphInstantiateWithFlags", || {
        let created = GraphExec(Mutex::new(handles::get::<Graph>(graph).0.lock().clone()));
        exec.set(handles::create(created, Some(device::current()), None).handle());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipGraphLaunch(exec: Handle, stream: Handle) -> Code {
    call("hipGraphLaunch", || {
        let exec = handles::get::<GraphExec>(exec);
        let mut all = Work::default().using(&exec);
        (exec.0.lock().0.iter()).for_each(|(_, work)| all.append(work.clone()));
        enqueue(stream, all)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipGraphDestroy(graph: Handle) -> Code {
    release("hipGraphDestroy", || handles::get::<Graph>(graph).destroy())
}

#[unsafe(no_mangle)]
extern "C" fn hipGraphExecDestroy(exec: Handle) -> Code {
    release("hipGraphExecDestroy", || {
        handles::get::<GraphExec>(exec).destroy()
    })
}
