//! The promise across ranks: no silent hang, and no wrong data.

use polyqueue::ErrorKind::{Cancelled, HostFunction, KernelFault, Timeout};
use polyqueue::{Grid, Options, Program};
use polyqueue_mpi::Reduction;

use crate::job::*;
use crate::spy;

#[test]
fn a_timeout_names_the_rank_the_tag_and_the_chain_and_the_receive_keeps_its_memory() {
    on_ranks(2, |rank| {
        if rank.me == 1 {
            let [queue] = rank.queues(["late"]);
            rank.meet();
            for tag in [7, 8] {
                rank.world
                    .send(&queue, &queue.upload(&pattern(LONG, tag))?, rank.other(tag))?;
            }
            return queue.finish();
        }
        let device = rank
            .world
            .open_device(&Options::new().timeout(Some(MOMENT)))?;
        let rank = Rank {
            device,
            world: rank.world.clone(),
            me: 0,
        };
        let [halo, compute, spare] = rank.queues(["halo", "compute", "spare"]);
        let room = halo.alloc::<i32>(LONG)?;
        rank.world.receive(&halo, &room, rank.other(7))?;
        let mut read = compute.download(&room)?;
        let parts = [
            "queue \"compute\" #1 (download) waits for queue \"halo\" #1",
            "queue \"halo\" #1 (receive from rank 1 with tag 7, tests/ranks/failures.rs:",
        ];
        assert_fails(read.wait(), Timeout, &parts);

        rank.world
            .receive(&spare, &spare.alloc::<i32>(LONG)?, rank.other(8))?;
        let dropped = spare.record()?;
        assert_fails(dropped.wait(), Timeout, &["tag 8"]);
        // These would get the memory of that receive, had it been let go.
        let (buffer, pinned) = (halo.alloc::<i32>(LONG)?, rank.device.pinned::<i32>(LONG)?);
        let [aside] = rank.queues(["aside"]);
        aside.fill(&buffer, -1)?;
        aside.record()?.wait_timeout(PATIENCE)?;
        rank.meet();
        dropped.wait_timeout(PATIENCE)?;
        let mut kept = compute.download(&buffer)?;
        kept.event().wait_timeout(PATIENCE)?;
        assert!(read.wait()? == pattern(LONG, 7));
        assert!(kept.wait()? == [-1; LONG] && pinned[..] == [0; LONG]);
        Ok(())
    });
}

#[test]
fn a_message_of_another_length_fails_the_queue_and_touches_no_neighbour() {
    on_ranks(2, |rank| {
        let [queue] = rank.queues(["wire"]);
        for (sent, room) in [
            (3, 4),
            (4, 3),
            (0, 1),
            (LONG, LONG / 2),
            (LONG / 2, LONG),
            (4, 4),
        ] {
            if rank.me == 1 {
                rank.world
                    .send(&queue, &queue.upload(&pattern(sent, 1))?, rank.other(5))?;
                continue;
            }
            let whole = queue.zeros::<i32>(2 * LONG)?;
            let (target, rest) = (whole.slice(..room)?, whole.slice(room..)?);
            let enqueued = rank.world.receive(&queue, &target, rank.other(5));
            if sent == room {
                assert_eq!(fetch(&queue, &target)?, pattern(sent, 1));
                continue;
            }
            let why = format!(
                "rank 1 with tag 5: the message has {} bytes, and the buffer {}",
                4 * sent,
                4 * room
            );
            assert_queue_fails(&queue, enqueued, HostFunction, &[&why]);
            assert_stale(&queue, &target, HostFunction);
            assert!(fetch(&queue, &rest)? == vec![0; rest.len()]);
        }
        queue.finish()
    });
}

#[test]
fn an_error_of_mpis_fails_the_queue_and_leaves_the_buffer_stale() {
    on_ranks(2, |rank| {
        let [queue] = rank.queues(["wire"]);
        let (own, room) = (queue.upload(&[rank.me])?, queue.zeros::<i32>(1)?);
        let swap = |peer| {
            rank.world
                .send_receive(&queue, &[(&own, peer)], &[(&room, peer)])
        };
        let enqueued = swap(rank.other(spy::SPOILT_TAG));
        assert_queue_fails(
            &queue,
            enqueued,
            HostFunction,
            &["MPI_Isend: MPI_ERR_COUNT"],
        );
        assert_stale(&queue, &room, HostFunction);
        swap(rank.other(0))?;
        assert_eq!(fetch(&queue, &room)?, [1 - rank.me]);
        Ok(())
    });
}

#[test]
fn stale_data_and_the_output_of_a_kernel_that_faults_are_never_sent() {
    on_ranks(2, |rank| {
        let ([compute, wire], world, peer) =
            (rank.queues(["compute", "wire"]), &rank.world, rank.other(0));
        if rank.me == 1 {
            let room = wire.alloc(2)?;
            world.receive(&wire, &room, peer)?;
            assert_eq!(fetch(&wire, &room)?, [1, 42]);
            return Ok(());
        }
        let source = "kernel void mark(global int *x) { x[1] = 41; x[x[0]] += 1; }";
        let mark = rank
            .device
            .build(&Program::portable(source))?
            .kernel("mark")?;
        let marked = |index: i32| {
            let data = compute.upload(&[index, 0])?;
            (compute.launch_checked(&mark, Grid::linear(1), (&data,))).map(|()| data)
        };
        for queue in [&compute, &wire] {
            let data = marked(2)?;
            assert_queue_fails(queue, world.send(queue, &data, peer), KernelFault, &[]);
            compute.recover()?;
            // Its queue is well again, but the data is still stale.
            assert_queue_fails(queue, world.send(queue, &data, peer), KernelFault, &[]);
            assert_queue_fails(queue, world.broadcast(queue, &data, 0), KernelFault, &[]);
            let reduced = world.all_reduce(queue, &data, &data, Reduction::Sum);
            assert_queue_fails(queue, reduced, KernelFault, &[]);
        }
        assert_eq!(spy::posted_tags(), [0; 0]);
        world.send(&wire, &marked(1)?, peer)?;
        wire.finish()
    });
}

#[test]
fn no_send_takes_the_place_of_one_that_was_skipped() {
    on_ranks(1, |rank| {
        let ([a, b], me) = (
            rank.queues(["a", "b"]),
            polyqueue_mpi::Peer { rank: 0, tag: 0 },
        );
        let (data, open) = (b.zeros::<i32>(1)?, gate(&a)?);
        rank.world.send(&a, &data, me)?;
        let enqueued = rank.world.send(&b, &data, me);
        open.send(false).unwrap();
        assert_queue_fails(
            &b,
            enqueued,
            HostFunction,
            &["must start after queue \"a\"", "no input"],
        );
        assert_eq!(spy::posted_tags(), [0; 0]);
        a.recover()
    });
}

#[test]
fn a_cancelled_receive_leaves_its_message_and_writes_nothing_later() {
    on_ranks(2, |rank| {
        let ([wire, aside], world) = (rank.queues(["wire", "aside"]), &rank.world);
        let (room, token) = (
            wire.upload(&pattern(LONG, rank.me))?,
            aside.zeros::<i32>(1)?,
        );
        if rank.me == 1 {
            world.receive(&wire, &token, rank.other(1))?;
            wire.finish()?;
            rank.meet();
            world.send(&wire, &room, rank.other(0))?;
            return wire.finish();
        }
        world.receive(&wire, &room, rank.other(0))?;
        // Once a later command has ended, the receive has been posted.
        world.send(&aside, &token, rank.other(1))?;
        aside.finish()?;
        assert_queue_fails(&wire, wire.cancel(), Cancelled, &[]);
        assert_stale(&wire, &room, Cancelled);
        wire.fill(&room, -1)?;
        let second = wire.alloc(LONG)?;
        world.receive(&wire, &second, rank.other(0))?;
        rank.meet();
        assert!(fetch(&wire, &second)? == pattern(LONG, 1));
        assert!(fetch(&wire, &room)? == [-1; LONG]);
        Ok(())
    });
}

#[test]
fn what_mpi_cannot_cancel_keeps_its_memory_until_it_ends() {
    on_ranks(2, |rank| {
        let ([sending, taking, aside], world) =
            (rank.queues(["send", "take", "aside"]), &rank.world);
        let (data, token) = (
            sending.upload(&pattern(LONG, rank.me))?,
            aside.zeros::<i32>(1)?,
        );
        if rank.me == 1 {
            world.receive(&aside, &token, rank.other(1))?;
            aside.finish()?;
            rank.meet();
            world.broadcast(&sending, &data, 1)?;
            world.receive(&taking, &data, rank.other(0))?;
            assert!(fetch(&taking, &data)? == pattern(LONG, 0));
            return Ok(());
        }
        world.send(&sending, &data, rank.other(0))?;
        world.broadcast(&taking, &taking.alloc::<i32>(LONG)?, 1)?;
        world.send(&aside, &token, rank.other(1))?;
        aside.finish()?;
        sending.cancel().and(taking.cancel())?;
        drop(data);
        let buffers = [aside.zeros::<i32>(LONG)?, aside.zeros(LONG)?];
        let pinned = [rank.device.pinned::<i32>(LONG)?, rank.device.pinned(LONG)?];
        aside.finish()?;
        rank.meet();
        sending.recover().and(taking.recover())?;
        for (buffer, pinned) in buffers.iter().zip(pinned) {
            assert!(fetch(&aside, buffer)? == [0; LONG] && pinned[..] == [0; LONG]);
        }
        Ok(())
    });
}
