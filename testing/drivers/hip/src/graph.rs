//! Stream capture and graphs.

use simulated_engine::ffi::Out;
use simulated_engine::{Handle, Work, handles};

use crate::stream::{Stream, enqueue};
use crate::*;

struct Graph(Work);
struct GraphExec(Work);

#[unsafe(no_mangle)]
extern "C" fn hipStreamBeginCapture(stream: Handle, _mode: u32) -> Code {
    call("hipStreamBeginCapture", || {
        let stream = handles::get::<Stream>(stream);
        let mut capture = stream.capture.lock();
        if capture.is_some() {
            return Err(ILLEGAL_STATE);
        }
        *capture = Some(Ok(Work::default()));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamEndCapture(stream: Handle, graph: Out<Handle>) -> Code {
    call("hipStreamEndCapture", || {
        graph.set(0);
        let capture = handles::get::<Stream>(stream).capture.lock().take();
        graph.set(handles::create(Graph(capture.ok_or(ILLEGAL_STATE)??), None, None).handle());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipGraphInstantiateWithFlags(exec: Out<Handle>, graph: Handle, _flags: u64) -> Code {
    call("hipGraphInstantiateWithFlags", || {
        let created = GraphExec(handles::get::<Graph>(graph).0.clone());
        exec.set(handles::create(created, Some(device::current()), None).handle());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipGraphLaunch(exec: Handle, stream: Handle) -> Code {
    call("hipGraphLaunch", || {
        let exec = handles::get::<GraphExec>(exec);
        enqueue(stream, exec.0.clone().using(&exec))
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
