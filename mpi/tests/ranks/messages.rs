//! Sends and receives: their data, their order and their memory.

use std::sync::mpsc::channel;

use polyqueue::{Backend, ErrorKind, Grid, Program};
use polyqueue_mpi::Peer;

use crate::job::*;
use crate::spy;

const DOUBLE: &str = "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }";

#[test]
fn a_ring_passes_on_slices_of_any_length() {
    on_ranks(3, |rank| {
        let ([queue], me) = (rank.queues(["ring"]), rank.me);
        let [next, last] = [1, 2].map(|step| Peer {
            rank: (me + step) % 3,
            tag: 4,
        });
        for world in [&rank.world, &rank.world.through_pinned_memory()] {
            for len in [0, 1, 1001, LONG] {
                let (own, room) = (queue.upload(&pattern(len, me))?, queue.zeros(len + 2)?);
                world.send_receive(&queue, &[(&own, next)], &[(&room.slice(1..=len)?, last)])?;
                assert!(fetch(&queue, &room)? == [&[0], &*pattern(len, last.rank), &[0]].concat());
                world.send_receive(&queue, &[(&own, last)], &[(&own, next)])?;
                assert!(fetch(&queue, &own)? == pattern(len, next.rank));
            }
        }
        Ok(())
    });
}

#[test]
fn buffers_order_a_message_and_other_kernels_overlap_it() {
    on_ranks(2, |rank| {
        let [compute, wire, aside] = rank.queues(["compute", "wire", "aside"]);
        let twice = rank
            .device
            .build(&Program::portable(DOUBLE))?
            .kernel("twice")?;
        let double = |queue: &polyqueue::Queue, data| {
            queue.launch_checked(&twice, Grid::linear(LONG), (data,))
        };
        let (data, unrelated) = (compute.upload(&[3; LONG])?, aside.upload(&[5; LONG])?);
        if rank.me == 0 {
            double(&compute, &data)?;
            rank.world.send(&wire, &data, rank.other(0))?;
            double(&compute, &data)?;
            // The send cannot end before the ranks have met.
            double(&aside, &unrelated)?;
            assert!(fetch(&aside, &unrelated)? == [10; LONG]);
            assert!(!wire.record()?.is_complete()?);
            rank.meet();
        } else {
            rank.meet();
            rank.world.receive(&wire, &data, rank.other(0))?;
            double(&compute, &data)?;
        }
        assert!(fetch(&compute, &data)? == [12; LONG]);
        Ok(())
    });
}

#[test]
fn messages_are_posted_in_the_order_they_were_enqueued() {
    on_ranks(2, |rank| {
        let queues = rank.queues(["a", "b", "c"]);
        let open = gate(&queues[0])?;
        let mut buffers = Vec::new();
        for (queue, value) in queues.iter().zip(1..) {
            let (data, peer) = (queue.upload(&[value * (1 - rank.me); 2])?, rank.other(0));
            let halves = [data.slice(..1)?, data.slice(1..)?];
            queue.fill(&halves[1], -value * (1 - rank.me))?;
            let messages = halves.each_ref().map(|half| (half, peer));
            match rank.me {
                0 => rank.world.send_receive(queue, &messages, &[])?,
                _ => rank.world.send_receive(queue, &[], &messages)?,
            }
            buffers.push(data);
        }
        let behind = queues[2].record()?.wait_timeout(MOMENT);
        assert_fails(behind, ErrorKind::Timeout, &[]);
        assert_eq!(spy::posted_tags(), [0; 0]);
        // The receives all stand in line before the first message comes.
        (rank.me == 1).then(|| open.send(true));
        rank.meet();
        _ = open.send(true);
        for (data, value) in buffers.iter().zip(1..) {
            assert_eq!(fetch(&queues[0], data)?, [value, -value]);
        }
        rank.device.finish()
    });
}

#[test]
fn a_receive_does_not_hold_back_a_later_send_on_another_queue() {
    on_ranks(2, |rank| {
        let [incoming, outgoing] = rank.queues(["in", "out"]);
        let (own, room) = (
            outgoing.upload(&pattern(LONG, rank.me))?,
            incoming.alloc(LONG)?,
        );
        rank.world.receive(&incoming, &room, rank.other(0))?;
        rank.world.send(&outgoing, &own, rank.other(0))?;
        assert!(fetch(&incoming, &room)? == pattern(LONG, 1 - rank.me));
        outgoing.finish()
    });
}

#[test]
fn mpi_gets_a_buffers_own_address_only_if_it_takes_it() {
    on_ranks(2, |rank| {
        let ([queue], peer) = (rank.queues(["wire"]), rank.other(0));
        let (data, room) = (queue.upload(&pattern(9, 1))?.slice(1..)?, queue.alloc(8)?);
        let ((tell, told), listed) = (channel(), data.clone());
        let look = move |native: &polyqueue::Native| {
            let (base, offset) = native.memory(&listed)?;
            Ok(tell.send(base.addr() + offset)?)
        };
        // SAFETY: `look` does not call the driver, or touch memory.
        unsafe { queue.native(&[data.cast()?], &[], look) }?;
        let address: usize = told.recv().unwrap();
        let is_taken: bool = rank.world.takes_pointers_of(&rank.device);
        match rank.device.info().backend() {
            Backend::Host => assert!(is_taken),
            Backend::OpenCl => assert!(!is_taken),
            _ => println!("this MPI takes the device's pointers: {is_taken}"),
        }
        for (world, is_direct) in [
            (&rank.world, is_taken),
            (&rank.world.through_pinned_memory(), false),
        ] {
            world.send_receive(&queue, &[(&data, peer)], &[(&room, peer)])?;
            assert_eq!(fetch(&queue, &room)?, pattern(8, 8));
            assert_eq!(spy::posted()[0].address == address, is_direct);
        }
        Ok(())
    });
}

#[test]
fn bad_arguments_are_refused_and_fail_nothing() {
    on_ranks(1, |rank| {
        let ([queue], world) = (rank.queues(["self"]), &rank.world);
        let (data, peer) = (queue.zeros::<i32>(4)?, |rank, tag| Peer { rank, tag });
        let refused =
            |result, part| drop(assert_fails(result, ErrorKind::InvalidArgument, &[part]));
        refused(world.send(&queue, &data, peer(1, 0)), "no rank 1 among 1");
        refused(world.receive(&queue, &data, peer(-1, 0)), "no rank -1");
        refused(world.receive(&queue, &data, peer(0, -1)), "tag -1");
        refused(world.broadcast(&queue, &data, 1), "no rank 1");
        let (part, me) = (data.slice(3..)?, peer(0, 0));
        refused(
            world.send_receive(&queue, &[], &[(&data, me), (&part, me)]),
            "overlap",
        );
        let sum = polyqueue_mpi::Reduction::Sum;
        refused(
            world.all_reduce(&queue, &data, &part, sum),
            "4 elements to a buffer of 1",
        );
        let foreign = rank.device.info().open(&Default::default())?.queue()?;
        refused(world.send(&foreign, &data, me), "another `Device`");
        if rank.device.info().backend() == Backend::Host {
            refused(
                world.send(&queue, &queue.alloc::<i32>(1 << 29)?, me),
                "cannot count 2147483648 bytes",
            );
        }
        queue.finish()
    });
}

#[test]
fn a_rank_can_send_to_itself() {
    on_ranks(1, |rank| {
        let ([queue], me) = (rank.queues(["self"]), Peer { rank: 0, tag: 0 });
        let (data, room) = (queue.upload(&pattern(LONG, 1))?, queue.alloc(LONG)?);
        rank.world
            .send_receive(&queue, &[(&data, me)], &[(&room, me)])?;
        assert!(fetch(&queue, &room)? == pattern(LONG, 1));
        Ok(())
    });
}
