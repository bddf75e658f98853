//! What an exchange costs, against the same one written by hand with MPI and polyqueue's copies.
//!
//! ```sh
//! mpirun -n 2 --bind-to none exchange_cost
//! ```

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use polyqueue::{Buffer, Options, Pending, Pinned, Queue};
use polyqueue_mpi::mpi::point_to_point::send_receive_into;
use polyqueue_mpi::mpi::topology::SimpleCommunicator;
use polyqueue_mpi::mpi::traits::{Communicator as _, CommunicatorCollectives};
use polyqueue_mpi::mpi::{self, Threading};
use polyqueue_mpi::{Communicator, Peer};

/// Two ranks swap buffers. The sides take turns, and each figure is a median of the rounds.
#[derive(Parser)]
struct Arguments {
    /// The lengths of the messages, in KiB
    #[arg(long, value_delimiter = ',', default_value = "4,256,16384")]
    kib: Vec<usize>,
    /// Turns of each side
    #[arg(long, default_value_t = 31, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

struct Rig {
    ranks: SimpleCommunicator,
    queue: Queue,
    peer: Peer,
    sent: Buffer<u8>,
    received: Buffer<u8>,
    outgoing: Option<Pinned<u8>>,
    incoming: Option<Pending<Pinned<u8>>>,
}

impl Rig {
    fn by_hand(&mut self) -> Result<()> {
        let outgoing = self.outgoing.take().expect("put back");
        let outgoing = self.queue.read_pinned(&self.sent, outgoing)?.wait()?;
        let mut incoming = self.incoming.take().expect("put back").wait()?;
        let other = self.ranks.process_at_rank(self.peer.rank);
        send_receive_into(&outgoing[..], &other, &mut incoming[..], &other);
        self.incoming = Some(self.queue.write_pinned(&self.received, incoming)?);
        self.outgoing = Some(outgoing);
        Ok(())
    }

    /// The time of one exchange among `count`, by hand if there is no `world`.
    fn time(&mut self, world: Option<&Communicator>, count: u32, waits: bool) -> Result<Duration> {
        self.queue.fill(&self.received, 0)?;
        self.queue.finish()?;
        self.ranks.barrier();
        let began = Instant::now();
        for turn in 1..=count {
            match world {
                Some(world) => world.send_receive(
                    &self.queue,
                    &[(&self.sent, self.peer)],
                    &[(&self.received, self.peer)],
                )?,
                None => self.by_hand()?,
            }
            if waits || turn == count {
                self.queue.finish()?;
            }
        }
        let time = began.elapsed() / count;
        let last = self
            .queue
            .download(&self.received.slice(self.received.len() - 1..)?)?
            .wait()?;
        ensure!(
            last == [self.peer.rank as u8 + 1],
            "the data did not arrive"
        );
        Ok(time)
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    ensure!(
        !arguments.kib.contains(&0),
        "a message needs at least 1 KiB"
    );
    let (universe, _) =
        mpi::initialize_with_threading(Threading::Multiple).context("MPI is running already")?;
    let world = Communicator::new(&universe.world())?;
    ensure!(world.size() == 2, "this needs two ranks");
    let device = world.open_device(&Options::new())?;
    let (queue, pinned) = (device.queue()?, world.through_pinned_memory());
    let mut sides = vec![("by hand", None), ("pinned", Some(&pinned))];
    sides.extend(
        world
            .takes_pointers_of(&device)
            .then_some(("direct", Some(&world))),
    );
    let say = |line: String| (world.rank() == 0).then(|| println!("{line}"));
    say(format!(
        "{}; each time, and its ratio to that by hand",
        device.info()
    ));

    for (kib, waits) in (arguments.kib.iter()).flat_map(|kib| [(*kib, false), (*kib, true)]) {
        let bytes: usize = kib.checked_mul(1024).context("the message is too long")?;
        let received = queue.alloc(bytes)?;
        let mut rig = Rig {
            ranks: universe.world(),
            queue: queue.clone(),
            peer: Peer {
                rank: 1 - world.rank(),
                tag: 0,
            },
            sent: queue.upload(&vec![world.rank() as u8 + 1; bytes])?,
            outgoing: Some(device.pinned(bytes)?),
            incoming: Some(queue.write_pinned(&received, device.pinned(bytes)?)?),
            received,
        };
        let count = (16384 / kib).clamp(4, 200) as u32;
        let mut times = vec![Vec::new(); sides.len()];
        for _ in 0..arguments.rounds {
            for ((_, side), times) in sides.iter().zip(&mut times) {
                times.push(rig.time(*side, count, waits)?);
            }
        }
        let median =
            |times: &mut Vec<Duration>| *times.select_nth_unstable(arguments.rounds as usize / 2).1;
        let medians = Vec::from_iter(times.iter_mut().map(median));
        let cells = sides.iter().zip(&medians).map(|((name, _), time)| {
            format!(
                "{name} {time:>8.1?} {:.2}",
                time.div_duration_f64(medians[0])
            )
        });
        let mode = if waits {
            "each waited for"
        } else {
            "back to back"
        };
        say(format!(
            "{kib:>6} KiB, {mode:<15} | {}",
            Vec::from_iter(cells).join(" | ")
        ));
    }
    Ok(())
}
