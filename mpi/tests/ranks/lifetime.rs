//! From initialising MPI to finalising it.

use polyqueue::ErrorKind::Unsupported;
use polyqueue::{Backend, Options};
use polyqueue_mpi::Communicator;
use polyqueue_mpi::mpi::topology::{Color, SimpleCommunicator};
use polyqueue_mpi::mpi::traits::Communicator as _;
use polyqueue_mpi::mpi::{self, Threading};

use crate::job::*;
use crate::spy;

#[test]
fn too_little_thread_support_is_a_clear_error() {
    in_processes(1, || {
        let new = || Communicator::new(&SimpleCommunicator::world());
        assert_fails(new(), Unsupported, &["has not been initialised"]);
        let universe = mpi::initialize_with_threading(Threading::Serialized);
        assert_fails(new(), Unsupported, &["`Serialized`", "Threading::Multiple"]);
        drop(universe);
        assert_fails(new(), Unsupported, &["finalised"]);
        Ok(())
    });
}

#[test]
fn commands_are_drained_before_mpi_is_finalised() {
    in_processes(2, || {
        let (universe, rank) = Rank::start(&Options::new());
        let [queue] = rank.queues(["wire"]);
        let (data, open) = (queue.upload(&pattern(LONG, rank.me))?, gate(&queue)?);
        let (world, peer) = (rank.world.clone(), rank.other(3));
        world.send_receive(&queue, &[(&data, peer)], &[(&data, peer)])?;
        // The exchange is held until a call is refused, which shows that finalising has begun.
        let probe = rank.device.queue()?;
        let opener = std::thread::spawn(move || {
            while world.send_receive::<i32>(&probe, &[], &[]).is_ok() {
                std::thread::sleep(MOMENT);
            }
            open.send(true)
        });
        drop(universe);
        assert_eq!(spy::posted_tags(), [3]);
        assert!(fetch(&queue, &data)? == pattern(LONG, peer.rank));
        assert_fails(
            rank.world.send(&queue, &data, peer),
            Unsupported,
            &["finalised"],
        );
        opener.join().unwrap().unwrap();
        Ok(())
    });
}

/// Rank 0 finalises with a command that rank 1 never answers.
fn assert_aborts<F: FnOnce(&Rank) -> polyqueue::Result<()>>(parts: &[&str], stuck: F) {
    let run = || {
        let (_universe, rank) = Rank::start(&Options::new().timeout(Some(10 * MOMENT)));
        match rank.me {
            0 => stuck(&rank).unwrap(),
            // Debian's `mpirun` may crash if a job is aborted while a rank is finalising.
            _ => rank.meet(),
        }
    };
    if let Some(mut launcher) = launcher::<F>(2, run) {
        let output = launcher.output().unwrap();
        let text = text(&output);
        let says_why =
            text.contains("aborts the job") && parts.iter().all(|part| text.contains(part));
        assert!(output.status.code() == Some(1) && says_why, "{text}");
    }
}

#[test]
fn a_drain_that_stalls_aborts_the_job_and_says_why() {
    assert_aborts(
        &["queue \"wire\" #1 (receive from rank 1 with tag 9"],
        |rank| {
            let [queue] = rank.queues(["wire"]);
            rank.world
                .receive(&queue, &queue.alloc::<i32>(1)?, rank.other(9))
        },
    );
}

#[test]
fn the_drain_waits_for_a_cancelled_send_too() {
    assert_aborts(&["the send to rank 1 with tag 9 has not ended"], |rank| {
        let [queue] = rank.queues(["wire"]);
        rank.world
            .send(&queue, &queue.alloc::<i32>(LONG)?, rank.other(9))?;
        while spy::posted().is_empty() {
            std::thread::sleep(MOMENT);
        }
        queue.cancel()
    });
}

#[test]
fn ranks_spread_over_the_devices_of_their_node() {
    fn run<F: FnOnce()>(body: F) {
        if let Some(mut launcher) = launcher::<F>(3, body) {
            launcher.env("POCL_DEVICES", "pthread pthread");
            expect_success(3, launcher);
        }
    }
    run(|| {
        let (universe, rank) = Rank::start(&Options::new());
        let own = rank.device.info();
        let mut equals = polyqueue::devices().found;
        equals.retain(|info| (info.backend(), info.kind()) == (own.backend(), own.kind()));
        let is_pocl = own.backend() == Backend::OpenCl && own.name().starts_with("pthread");
        assert!(!is_pocl || equals.len() > 1);
        assert_eq!(rank.world.place_on_node(), rank.me as usize);
        assert_eq!(own.index(), equals[rank.me as usize % equals.len()].index());

        let last_two = (universe.world()).split_by_color(Color::with_value(rank.me.min(1)));
        let last_two = Communicator::new(&last_two.unwrap()).unwrap();
        assert_eq!(last_two.place_on_node(), [0, 0, 1][rank.me as usize]);
    });
}
