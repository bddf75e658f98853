//! Scenarios for AMD's real runtime on the simulated GPU.

use std::ops::Range;
use std::process::{Command, exit};
use std::thread;

use polyqueue::{Device, Grid, NativeFormat, Program, Queue, Result};

use super::rig::{Rig, build_kernel};

crate::scenarios![
    exit_on_every_kind_of_thread,
    open_and_exit_on_main,
    open_on_a_thread_and_exit_on_main,
    open_on_main_and_exit_on_a_thread,
    exit_on_a_thread_that_never_called_the_driver,
    end_beside_a_spinning_kernel,
    leave_a_kernel_spinning,
    run_a_graph_behind_launches,
    move_over_4_gib_in_a_graph,
    copy_over_four_billion_rows,
    launch_over_four_billion_items,
    check_halves_waves_and_atomics,
    run_an_instruction_that_is_not_simulated,
    write_to_unmapped_memory,
];

fn launch_once(rig: &Rig) -> Result<()> {
    rig.step(&rig.queue, &rig.buffer, 7)?;
    rig.expect_steps([7])
}

/// Its death by a signal becomes a panic that names the signal.
fn run_in_a_child(scenario: &str, variables: &[(&str, &str)]) {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.arg(scenario).envs(variables.iter().copied());
    let status = child.status().unwrap();
    assert!(status.success(), "{scenario}: {status}");
}

fn exit_on_every_kind_of_thread() {
    for scenario in [
        "open_and_exit_on_main",
        "open_on_a_thread_and_exit_on_main",
        "open_on_main_and_exit_on_a_thread",
        "exit_on_a_thread_that_never_called_the_driver",
    ] {
        // Freed memory is overwritten, so that a use of it cannot go well by chance.
        run_in_a_child(scenario, &[("MALLOC_PERTURB_", "165")]);
    }
}

fn open_and_exit_on_main() -> Result<()> {
    launch_once(&Rig::open()?)
}

fn open_on_a_thread_and_exit_on_main() -> Result<()> {
    launch_once(&thread::spawn(Rig::open).join().unwrap()?)
}

fn open_on_main_and_exit_on_a_thread() -> Result<()> {
    let rig = Rig::open()?;
    let work = move || launch_once(&rig).map(|()| exit(0));
    thread::spawn(work).join().unwrap()
}

fn exit_on_a_thread_that_never_called_the_driver() -> Result<()> {
    thread::spawn(open_and_exit_on_main).join().unwrap()
}

fn end_beside_a_spinning_kernel() {
    run_in_a_child("leave_a_kernel_spinning", &[]);
}

fn leave_a_kernel_spinning() -> Result<()> {
    const SOURCE: &str = "kernel void spin(global pq_signal32 *state) {
        pq_store(state, 1u);
        while (pq_load(state) == 1) {}
    }";
    // It runs after the runtime's own handler, and gives the runtime's threads time to crash.
    extern "C" fn linger() {
        thread::sleep(std::time::Duration::from_millis(500));
    }
    // SAFETY: the handler is a plain function.
    unsafe { libc::atexit(linger) };
    let device = Device::open_default()?;
    let spin = build_kernel(&device, SOURCE, "spin")?;
    let (queue, state) = (device.queue()?, device.signal(0u32)?);
    // SAFETY: the kernel touches only its signal.
    unsafe { queue.launch(&spin, Grid::linear(1), (&state,))? };
    while state.load() == 0 {
        thread::yield_now();
    }
    exit(0)
}

fn run_a_graph_behind_launches() -> Result<()> {
    let rig = Rig::open()?;
    let steps = |queue: &Queue, mut digits: Range<u32>| {
        digits.try_for_each(|digit| rig.step(queue, &rig.buffer, digit))
    };
    let (graph, mut digits) = (rig.device.graph(|queue| steps(queue, 1..4))?, Vec::new());
    for _ in 0..50 {
        steps(&rig.queue, 10..110)?;
        rig.queue.run(&graph)?;
        digits.extend((10..110).chain(1..4));
        rig.expect_steps(digits.iter().copied())?;
    }
    Ok(())
}

/// The runtime keeps a node's sizes in structs of their own.
fn move_over_4_gib_in_a_graph() -> Result<()> {
    const LEN: usize = (4 << 30) + 4099;
    let device = Device::open_default()?;
    let queue = device.queue()?;
    let (from, to) = (queue.alloc::<u8>(LEN)?, queue.alloc::<u8>(LEN)?);
    queue.run(&device.graph(|queue| {
        queue.fill(&from, 7)?;
        queue.fill(&from.slice(LEN - 1..)?, 8)?;
        queue.copy(&from, &to)
    })?)?;
    let ends_of_gibs = (1..=4).map(|gib| ((gib << 30) - 1, [7, 7]));
    for (at, expected) in ends_of_gibs.chain([(0, [7, 7]), (LEN - 2, [7, 8])]) {
        assert_eq!(
            queue.download(&to.slice(at..at + 2)?)?.wait()?,
            expected,
            "at {at}"
        );
    }
    Ok(())
}

/// The runtime may launch kernels of its own when it starts.
fn end_set_up(queue: &Queue) -> Result<()> {
    queue.zeros::<u8>(1)?;
    queue.finish().map(|()| eprintln!("set up"))
}

/// This and the next are too slow to interpret, so their tests count what is dispatched.
fn copy_over_four_billion_rows() -> Result<()> {
    const ROWS: usize = (1 << 32) + 160;
    let queue = Device::open_default()?.queue()?;
    let (from, to) = (queue.alloc::<u8>(2 * ROWS)?, queue.alloc::<u8>(ROWS)?);
    end_set_up(&queue)?;
    queue.copy_2d(&from, 2, &to, 1, 1, ROWS)?;
    queue.finish()
}

fn launch_over_four_billion_items() -> Result<()> {
    let device = Device::open_default()?;
    let queue = device.queue()?;
    let idle = build_kernel(&device, "kernel void idle() {}", "idle")?;
    end_set_up(&queue)?;
    // SAFETY: the kernel touches nothing.
    unsafe { queue.launch(&idle, Grid::linear((1 << 33) + 1024), ())? };
    queue.finish()
}

/// The first two of the words that one wave of the kernel `check` is given.
fn run_hip(source: &str) -> Result<Vec<u32>> {
    let queue = Device::open_default()?.queue()?;
    let words = queue.zeros::<u32>(4)?;
    // SAFETY: the simulated GPU stops a kernel that strays.
    unsafe {
        let module = queue
            .device()
            .build(&Program::native(NativeFormat::HipSource, source))?;
        queue.launch(
            &module.kernel("check")?,
            Grid::linear(64).group([64]),
            (&words,),
        )?;
    }
    queue.download(&words.slice(..2)?)?.wait()
}

fn check_halves_waves_and_atomics() -> Result<()> {
    let words = run_hip(include_str!("instructions.hip"))?;
    assert_eq!(
        words,
        [0, 1],
        "the line that failed, and whether the kernel ended"
    );
    Ok(())
}

/// Runs a statement of HIP C++, which may use `unsigned *word`.
fn run_statement(statement: &str) -> Result<()> {
    run_hip(&format!(
        "extern \"C\" __global__ void check(unsigned *word) {{ {statement}; }}"
    ))
    .map(drop)
}

fn run_an_instruction_that_is_not_simulated() -> Result<()> {
    run_statement("*word = __builtin_amdgcn_cubeid(*word, 1, 2)")
}

fn write_to_unmapped_memory() -> Result<()> {
    run_statement("word[1ull << 40] = 1")
}
