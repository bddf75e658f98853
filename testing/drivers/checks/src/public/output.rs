//! What a kernel prints.

use std::fs;
use std::os::fd::AsRawFd;

use polyqueue::{Grid, Program, Queue, Result};

use super::Unreleased;
use super::rig::{LONG, Rig};

crate::scenarios![print_on_a_queue_that_stays_busy, print_from_a_graph];

const SOURCE: &str = r#"
kernel void hold(global pq_signal32 *go) {
    while (pq_load(go) == 0) {}
}
kernel void say(uint number) {
    if (number)
        printf("%u\n", number);
}"#;

/// Under `stall=doomed`. The kernel prints only once the stalled one is behind it, so no poll finds
/// the queue idle.
fn print(is_recorded: bool) -> Result<Unreleased> {
    // SAFETY: the name ends in a NUL, and standard output stays open.
    let file = unsafe {
        let file = libc::memfd_create(c"output".as_ptr(), 0);
        libc::dup2(file, std::io::stdout().as_raw_fd());
        file
    };
    let rig = Rig::open()?;
    let module = rig.device.build(&Program::portable(SOURCE))?;
    let (kernel, go) = (module.kernel("say")?, rig.device.signal(0_u32)?);
    // Until it has been seen to be short, its launch has a fence, whose poll would print.
    for _ in 0..5 {
        // SAFETY: the kernel touches no memory.
        unsafe { rig.queue.launch(&kernel, Grid::linear(1), (0_u32,))? };
        rig.queue.finish()?;
    }
    // SAFETY: the kernel only reads the signal.
    unsafe { (rig.queue).launch(&module.kernel("hold")?, Grid::linear(1), (&go,))? };
    // SAFETY: the kernel touches no memory.
    let say = |queue: &Queue| unsafe { queue.launch(&kernel, Grid::linear(1), (42_u32,)) };
    match is_recorded {
        false => say(&rig.queue)?,
        true => rig.queue.run(&rig.device.graph(say)?)?,
    }
    rig.step(&rig.queue, &rig.buffer, 1)?;
    let said = rig.queue.record()?;
    rig.launch_doomed()?;
    go.store(1);
    // A program may well hold this lock while it waits.
    let _writing = std::io::stdout().lock();
    said.wait_timeout(LONG)?;
    let printed = fs::read_to_string(format!("/proc/self/fd/{file}")).unwrap();
    assert_eq!(printed, "42\n", "the output is lost");
    Ok(Unreleased)
}

fn print_on_a_queue_that_stays_busy() -> Result<Unreleased> {
    print(false)
}

fn print_from_a_graph() -> Result<Unreleased> {
    print(true)
}
