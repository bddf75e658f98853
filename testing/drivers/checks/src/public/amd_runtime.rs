//! Scenarios for AMD's real runtime on the simulated GPU. None fills a buffer, which the HIP 6.3
//! that CI can pin is unable to do.

use std::process::{Command, exit};
use std::thread;

use polyqueue::{Buffer, Device, Grid, Kernel, NativeFormat, Program, Queue, Result};

crate::scenarios![
    exit_on_every_kind_of_thread,
    open_and_exit_on_main,
    open_on_a_thread_and_exit_on_main,
    open_on_main_and_exit_on_a_thread,
    exit_on_a_thread_that_never_called_the_driver,
    run_a_graph_behind_launches,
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

/// Runs a statement of HIP C++, which may use `unsigned *word`.
fn run_statement(statement: &str) -> Result<()> {
    let job = Job::open()?;
    let source = format!("extern \"C\" __global__ void run(unsigned *word) {{ {statement}; }}");
    // SAFETY: the simulated GPU stops the statements that stray.
    unsafe {
        let program = Program::native(NativeFormat::HipSource, source);
        let kernel = job.device.build(&program)?.kernel("run")?;
        job.queue.launch(&kernel, Grid::linear(1), (&job.word,))?;
    }
    job.queue.finish()
}

fn run_an_instruction_that_is_not_simulated() -> Result<()> {
    run_statement("*word = __builtin_amdgcn_cubeid(*word, 1, 2)")
}

fn write_to_unmapped_memory() -> Result<()> {
    run_statement("word[1ull << 40] = 1")
}
