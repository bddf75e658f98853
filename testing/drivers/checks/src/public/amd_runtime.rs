//! Scenarios for AMD's real runtime on the simulated GPU.

use std::process::{Command, exit};
use std::thread;

use polyqueue::{Buffer, Device, Grid, Kernel, NativeFormat, Program, Queue, Result};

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

struct Job {
    device: Device,
    queue: Queue,
    step: Kernel,
    word: Buffer<u32>,
}

impl Job {
    fn open() -> Result<Self> {
        const SOURCE: &str = "kernel void step(global uint *x, uint d) { *x = *x * 3 + d; }";
        let device = Device::open_default()?;
        let queue = device.queue()?;
        Ok(Self {
            step: device.build(&Program::portable(SOURCE))?.kernel("step")?,
            word: queue.upload(&[0])?,
            device,
            queue,
        })
    }

    fn step(&self, queue: &Queue, digit: u32) -> Result<()> {
        // SAFETY: one work-item touches the one word.
        unsafe { queue.launch(&self.step, Grid::linear(1), (&self.word, digit)) }
    }

    fn value(&self) -> Result<u32> {
        Ok(self.queue.download(&self.word)?.wait()?[0])
    }

    fn launch_once(&self) -> Result<()> {
        self.step(&self.queue, 7)?;
        self.value().map(|value| assert_eq!(value, 7))
    }
}

fn exit_on_every_kind_of_thread() {
    let others = SCENARIOS.iter().map(|(name, _)| name).skip(1);
    for name in others.filter(|name| name.contains("exit")) {
        let mut child = Command::new(std::env::current_exe().unwrap());
        // Freed memory is overwritten, so that a use of it cannot go well by chance.
        let status = child
            .arg(name)
            .env("MALLOC_PERTURB_", "165")
            .status()
            .unwrap();
        assert!(status.success(), "{name}: {status}");
    }
}

fn open_and_exit_on_main() -> Result<()> {
    Job::open()?.launch_once()
}

fn open_on_a_thread_and_exit_on_main() -> Result<()> {
    thread::spawn(Job::open).join().unwrap()?.launch_once()
}

fn open_on_main_and_exit_on_a_thread() -> Result<()> {
    let job = Job::open()?;
    let work = move || job.launch_once().map(|()| exit(0));
    thread::spawn(work).join().unwrap()
}

fn exit_on_a_thread_that_never_called_the_driver() -> Result<()> {
    thread::spawn(open_and_exit_on_main).join().unwrap()
}

fn end_beside_a_spinning_kernel() {
    let mut child = Command::new(std::env::current_exe().unwrap());
    let status = child.arg("leave_a_kernel_spinning").status().unwrap();
    assert!(status.success(), "{status}");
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
    let spin = device.build(&Program::portable(SOURCE))?.kernel("spin")?;
    let (queue, state) = (device.queue()?, device.signal(0u32)?);
    // SAFETY: the kernel touches only its signal.
    unsafe { queue.launch(&spin, Grid::linear(1), (&state,))? };
    while state.load() == 0 {
        thread::yield_now();
    }
    exit(0)
}

fn run_a_graph_behind_launches() -> Result<()> {
    let job = Job::open()?;
    let graph = (job.device).graph(|queue| (1..=3).try_for_each(|digit| job.step(queue, digit)))?;
    let mut expected = 0_u32;
    for _ in 0..50 {
        (10..110).try_for_each(|digit| job.step(&job.queue, digit))?;
        job.queue.run(&graph)?;
        let digits = (10..110).chain(1..=3);
        expected = digits.fold(expected, |x, digit| x.wrapping_mul(3).wrapping_add(digit));
        assert_eq!(job.value()?, expected, "the steps ran out of order");
    }
    Ok(())
}

/// The runtime keeps a node's sizes in structs of their own.
fn move_over_4_gib_in_a_graph() -> Result<()> {
    const LEN: usize = (4 << 30) + 4099;
    let Job { device, queue, .. } = Job::open()?;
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
    let (queue, module) = (
        device.queue()?,
        device.build(&Program::portable("kernel void idle() {}"))?,
    );
    end_set_up(&queue)?;
    // SAFETY: the kernel touches nothing.
    unsafe { queue.launch(&module.kernel("idle")?, Grid::linear((1 << 33) + 1024), ())? };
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
