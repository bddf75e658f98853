//! Broadcast and all-reduce.

use polyqueue::ErrorKind::HostFunction;
use polyqueue_mpi::Reduction;

use crate::job::*;

#[test]
fn every_rank_gets_the_roots_data_and_each_reduction() {
    on_ranks(3, |rank| {
        let [queue] = rank.queues(["all"]);
        for len in [0, 5, LONG] {
            let data = queue.upload(&pattern(len, rank.me))?;
            rank.world.broadcast(&queue, &data, 1)?;
            assert!(fetch(&queue, &data)? == pattern(len, 1));
            rank.world
                .all_reduce(&queue, &data, &data, Reduction::Sum)?;
            assert!(
                fetch(&queue, &data)?
                    .into_iter()
                    .eq(pattern(len, 1).iter().map(|x| 3 * x))
            );
        }
        let (own, all) = (queue.upload(&[f64::from(rank.me) + 1.5])?, queue.alloc(1)?);
        let results = [
            (Reduction::Sum, 7.5),
            (Reduction::Product, 13.125),
            (Reduction::Min, 1.5),
            (Reduction::Max, 3.5),
        ];
        for (reduction, expected) in results {
            rank.world.all_reduce(&queue, &own, &all, reduction)?;
            assert_eq!(queue.download(&all)?.wait()?, [expected]);
        }
        Ok(())
    });
}

#[test]
fn collectives_on_several_queues_match_in_the_order_they_were_enqueued() {
    on_ranks(3, |rank| {
        let queues = rank.queues(["a", "b", "c"]);
        // Each rank holds another queue back, and so would post in another order.
        let open = gate(&queues[rank.me as usize])?;
        let mut buffers = Vec::new();
        for (queue, round) in queues.iter().cycle().zip(0..30) {
            let data = queue.upload(&[round * (rank.me + 1); 3])?;
            rank.world.all_reduce(queue, &data, &data, Reduction::Sum)?;
            buffers.push(data);
        }
        rank.meet();
        open.send(true).unwrap();
        for (data, round) in buffers.iter().zip(0..) {
            assert_eq!(fetch(&queues[0], data)?, [6 * round; 3]);
        }
        Ok(())
    });
}

#[test]
fn ranks_that_disagree_all_fail_and_can_go_on() {
    on_ranks(2, |rank| {
        let ([queue], world, me) = (rank.queues(["all"]), &rank.world, rank.me);
        let fails = |enqueued, term| {
            assert_queue_fails(&queue, enqueued, HostFunction, &["disagree", term])
        };
        for root in [0, 1] {
            let data = queue.zeros::<i32>(4 + me as usize)?;
            fails(
                world.broadcast(&queue, &data, root),
                "length: from 16 to 20 bytes",
            );
            match me == root {
                true => drop(fetch(&queue, &data)?),
                false => assert_stale(&queue, &data, HostFunction),
            }
        }
        let (own, fresh) = (queue.upload(&[me + 1; 2])?, || queue.alloc::<i32>(2));
        let (part, result) = (own.slice(me as usize..)?, fresh()?.slice(me as usize..)?);
        fails(
            world.all_reduce(&queue, &part, &result, Reduction::Sum),
            "length: from 1 to 2 elements",
        );
        assert_stale(&queue, &result, HostFunction);
        fails(world.broadcast(&queue, &own, me), "root");
        let reduction = [Reduction::Sum, Reduction::Max][me as usize];
        fails(
            world.all_reduce(&queue, &own, &fresh()?, reduction),
            "operation",
        );
        let of_two_types = match me {
            0 => world.all_reduce(&queue, &own, &fresh()?, Reduction::Sum),
            _ => world.all_reduce::<f32>(&queue, &own.cast()?, &fresh()?.cast()?, Reduction::Sum),
        };
        fails(of_two_types, "type");
        world.all_reduce(&queue, &own, &own, Reduction::Sum)?;
        assert_eq!(fetch(&queue, &own)?, [3, 3]);
        Ok(())
    });
}
