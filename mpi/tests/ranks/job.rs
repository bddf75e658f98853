//! Starts ranks, and gives each what most tests need.

use std::ffi::OsStr;
use std::process::{Command, Output};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use polyqueue::{Buffer, Device, Error, ErrorKind, Options, Queue, QueueOptions, Result};
use polyqueue_mpi::mpi::topology::SimpleCommunicator;
use polyqueue_mpi::mpi::traits::CommunicatorCollectives;
use polyqueue_mpi::mpi::{self, Threading};
use polyqueue_mpi::{Communicator, Peer};

/// Elements of a message that MPI sends only once it is being received.
pub const LONG: usize = 1 << 18;
/// Long enough for what was wrongly let go to show itself. No test needs it in order to pass.
pub const MOMENT: Duration = Duration::from_millis(30);
pub const PATIENCE: Duration = Duration::from_secs(60);
const PASSED: &str = "this rank has passed";

/// The ranks talk through shared memory and the loopback device, and are killed if they hang.
pub fn mpirun(ranks: usize, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--kill-after=10", "120", "mpirun"]);
    command.args([
        "--host",
        &format!("localhost:{ranks}"),
        "-n",
        &ranks.to_string(),
    ]);
    command.args(["--bind-to", "none"]);
    for setting in [
        ["pml", "ob1"],
        // Naming `vader` would leave out `smcuda`, which a GPU's pointers need.
        ["btl", "^tcp,ofi,openib,portals4,uct,ugni,usnic"],
        ["oob_tcp_if_include", "lo"],
    ] {
        command.arg("--mca").args(setting);
    }
    command.arg(program);
    command
}

pub fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// In a rank, runs `body` and gives `None`. Otherwise gives the command that starts the ranks of the
/// test in which `Test`, a closure, is written.
pub fn launcher<Test>(ranks: usize, body: impl FnOnce()) -> Option<Command> {
    if std::env::var_os("OMPI_COMM_WORLD_RANK").is_some() {
        body();
        println!("{PASSED}");
        return None;
    }
    let path: &str = std::any::type_name::<Test>();
    let (_crate, test) = path
        .trim_end_matches("::{{closure}}")
        .split_once("::")
        .unwrap();
    let mut command = mpirun(ranks, std::env::current_exe().unwrap());
    command.args([test, "--exact", "--nocapture"]);
    Some(command)
}

pub fn expect_success(ranks: usize, mut launcher: Command) {
    let output = launcher.output().expect("mpirun is installed");
    let text = text(&output);
    assert!(
        output.status.success() && text.matches(PASSED).count() == ranks,
        "{text}"
    );
}

/// Runs a test that initialises MPI itself.
pub fn in_processes<F: FnOnce() -> Result<()>>(ranks: usize, body: F) {
    if let Some(launcher) = launcher::<F>(ranks, || body().unwrap()) {
        expect_success(ranks, launcher);
    }
}

pub fn on_ranks<F: FnOnce(&Rank) -> Result<()>>(ranks: usize, body: F) {
    let run = || {
        let (universe, rank) = Rank::start(&Options::new());
        // After a panic, finalising would wait for the other ranks.
        let universe = std::mem::ManuallyDrop::new(universe);
        body(&rank).unwrap();
        drop((rank, std::mem::ManuallyDrop::into_inner(universe)));
    };
    if let Some(launcher) = launcher::<F>(ranks, run) {
        expect_success(ranks, launcher);
    }
}

pub struct Rank {
    pub world: Communicator,
    pub device: Device,
    pub me: i32,
}

impl Rank {
    pub fn start(options: &Options) -> (mpi::environment::Universe, Self) {
        let (universe, _) = mpi::initialize_with_threading(Threading::Multiple).unwrap();
        let world = Communicator::new(&universe.world()).unwrap();
        let (device, me) = (world.open_device(options).unwrap(), world.rank());
        (universe, Self { world, device, me })
    }

    pub fn queues<const N: usize>(&self, labels: [&str; N]) -> [Queue; N] {
        labels.map(|label| {
            self.device
                .queue_with(&QueueOptions::new().label(label))
                .unwrap()
        })
    }

    /// Of two ranks.
    pub fn other(&self, tag: i32) -> Peer {
        let rank = 1 - self.me;
        Peer { rank, tag }
    }

    /// Waits for the other ranks, with plain MPI.
    pub fn meet(&self) {
        SimpleCommunicator::world().barrier();
    }
}

pub fn pattern(len: usize, salt: i32) -> Vec<i32> {
    (0..len as i32).map(|index| index * 7 + salt).collect()
}

pub fn fetch(queue: &Queue, buffer: &Buffer<i32>) -> Result<Vec<i32>> {
    queue.download(buffer)?.wait()
}

/// Holds the queue until something is sent, and fails it if that is `false`.
pub fn gate(queue: &Queue) -> Result<Sender<bool>> {
    let (open, opened) = channel::<bool>();
    queue.host_fn(move || opened.recv()?.then_some(()).ok_or("no input".into()))?;
    Ok(open)
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, kind: ErrorKind, parts: &[&str]) -> Error {
    let error: Error = result.err().expect("it must fail");
    let text = error.to_string();
    assert!(
        error.kind() == kind && parts.iter().all(|part| text.contains(part)),
        "{error:?}"
    );
    error
}

/// Checks that a command which was just `enqueued` fails its queue, and recovers that.
#[track_caller]
pub fn assert_queue_fails(queue: &Queue, enqueued: Result<()>, kind: ErrorKind, parts: &[&str]) {
    assert_fails(enqueued.and_then(|()| queue.finish()), kind, parts);
    queue.recover().unwrap();
}

#[track_caller]
pub fn assert_stale(queue: &Queue, buffer: &Buffer<i32>, kind: ErrorKind) {
    assert_queue_fails(queue, queue.download(buffer).map(drop), kind, &[]);
}
