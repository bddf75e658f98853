//! Buffers over another library's memory: their owners, their overlaps, and what they refuse.

use polyqueue::ForeignMemory;

use super::{Pair, Witness, after};
use crate::harness::prelude::*;

cases![
    an_owner_lives_until_our_work_has_ended,
    an_import_within_a_live_one_shares_its_tracking,
    an_import_that_overlaps_in_part_is_shared_or_refused,
    an_import_follows_the_work_on_a_dropped_one,
    lent_memory_that_comes_back_is_a_view_of_its_buffer,
    an_import_is_shared_while_a_part_of_it_is_lent,
    read_only_memory_refuses_every_write,
    alignment_is_that_of_the_real_address,
    what_is_not_the_devices_memory_is_refused,
];

const ELEMENT: usize = size_of::<u32>();

fn an_owner_lives_until_our_work_has_ended(cx: &Context) -> Outcome {
    let (pair, witness) = (Pair::new(cx)?, Witness::default());
    let (theirs, memory) = pair.their_buffer(1)?;
    let ours = pair.import(memory, LEN, witness.owner())?;
    let gate = cx.gate(&pair.own)?;
    pair.kernels.step(&pair.own, &ours, 10, 2)?;
    drop(ours);
    // An import lets go of what it can.
    let (_other, elsewhere) = pair.their_buffer(0)?;
    pair.import::<u32>(elsewhere, LEN, ())?;
    pair.shared.finish()?;
    assert_eq!(witness.owners(), 1);
    assert_eq!(pair.own.device().memory_usage().reserved, 0);
    gate.open();
    // Nobody waits on our queue.
    witness.wait_for_none()?;
    expect_all(&pair.theirs, &theirs, 12)
}

fn an_import_within_a_live_one_shares_its_tracking(cx: &Context) -> Outcome {
    let (pair, witness) = (Pair::new(cx)?, Witness::default());
    let (_theirs, memory) = pair.their_buffer(0)?;
    let whole = pair.import(memory, LEN, witness.owner())?;
    let gate = cx.gate(&pair.own)?;
    pair.kernels.step(&pair.own, &whole, 10, 1)?;
    let part = pair.import(after(memory, 5 * ELEMENT), 2, witness.owner())?;
    assert!(part.overlaps(&whole.slice(6..7)?) && !part.overlaps(&whole.slice(7..)?));
    pair.kernels.step(&pair.shared, &part, 10, 2)?;
    gate.open();
    expect(&pair.own, &whole.slice(4..8)?, &[1, 12, 12, 1])?;
    drop(whole);
    pair.own.device().trim()?;
    assert_eq!(witness.owners(), 2);
    drop(part);
    pair.own.device().trim()?;
    witness.wait_for_none()
}

fn an_import_that_overlaps_in_part_is_shared_or_refused(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    let (_theirs, memory) = pair.their_buffer(0)?;
    let import = |start: usize, len| pair.import::<u32>(after(memory, start * ELEMENT), len, ());
    let middle = import(10, 10)?;
    for (start, len) in [(5, 6), (19, 5), (0, 30)] {
        match import(start, len) {
            // All of a memory object has one tracker.
            Ok(other) => assert!(other.overlaps(&middle)),
            refused => assert_fails_with(refused, ErrorKind::InvalidArgument, &["overlaps"]),
        }
    }
    assert!(!import(0, 10)?.overlaps(&middle) && !import(20, 10)?.overlaps(&middle));
    let is_read_only = true;
    let frozen = pair.import::<u32>(
        ForeignMemory {
            is_read_only,
            ..after(memory, 10 * ELEMENT)
        },
        1,
        (),
    );
    assert_fails_with(frozen, ErrorKind::InvalidArgument, &["read-only"]);
    Ok(pair.shared.finish()?)
}

fn an_import_follows_the_work_on_a_dropped_one(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    let (_theirs, memory) = pair.their_buffer(0)?;
    let first = pair.import(after(memory, ELEMENT), 2, ())?;
    let gate = cx.gate(&pair.own)?;
    pair.kernels.step(&pair.own, &first, 10, 1)?;
    drop(first);
    let second = pair.import(memory, LEN, ())?;
    pair.kernels.step(&pair.shared, &second, 10, 2)?;
    assert_pending(&pair.shared.record()?);
    gate.open();
    expect(&pair.shared, &second.slice(..4)?, &[2, 12, 12, 2])
}

fn lent_memory_that_comes_back_is_a_view_of_its_buffer(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    let ours = pair.own.upload(&pattern(LEN, 1))?;
    // SAFETY: nobody borrows it but we.
    let loan = unsafe { pair.shared.lend(&ours.slice(8..)?) }?;
    let back = pair.import::<u32>(after(loan.memory(), ELEMENT), 3, loan)?;
    assert!(back.overlaps(&ours.slice(9..10)?) && !back.overlaps(&ours.slice(..9)?));
    drop(ours);
    expect(&pair.own, &back, &pattern(LEN, 1)[9..12])?;
    drop(back);
    eventually("the loan has ended", || {
        Ok(pair.own.device().memory_usage().live == 0)
    })
}

fn an_import_is_shared_while_a_part_of_it_is_lent(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    let (_theirs, memory) = pair.their_buffer(4)?;
    let whole = pair.import::<u32>(memory, LEN, ())?;
    // SAFETY: nobody borrows it but we.
    let loan = unsafe { pair.shared.lend(&whole.slice(..8)?) }?;
    let again = pair.import::<u32>(memory, LEN, ())?;
    drop(loan);
    assert!(again.overlaps(&whole.slice(8..)?));
    expect_all(&pair.own, &again, 4)
}

fn read_only_memory_refuses_every_write(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    let ((theirs, memory), is_read_only) = (pair.their_buffer(3)?, true);
    let frozen = pair.import::<u32>(
        ForeignMemory {
            is_read_only,
            ..memory
        },
        LEN,
        (),
    )?;
    let (queue, device, other) = (&pair.shared, pair.shared.device(), filled(&pair.shared, 0)?);
    assert!(frozen.slice(1..)?.is_read_only() && !other.is_read_only());
    let writes = [
        queue.fill(&frozen, 0),
        queue.write(&frozen, &[0; LEN]),
        queue.write(&frozen.slice(..1)?, &[0]),
        queue.write_pinned(&frozen, device.pinned(LEN)?).map(drop),
        queue.copy(&other, &frozen),
        queue.copy(&filled(&cx.reopen()?.queue()?, 0)?, &frozen),
        queue.visit_mut(&frozen, |_| Ok(())),
        queue.copy_2d(&other, 4, &frozen, 4, 2, 2),
        pair.kernels.step(queue, &frozen, 0, 0),
        // SAFETY: it does nothing.
        unsafe { queue.enqueue_native(&[], &[frozen.cast()?], |_| Ok(())) },
        device.graph(|graph| graph.fill(&frozen, 0)).map(drop),
    ];
    for write in writes {
        assert_fails_with(write, ErrorKind::InvalidArgument, &["read-only"]);
    }
    let (seen, see) = Mailbox::pair();
    queue.visit(&frozen, move |all| {
        see.post(all.to_vec());
        Ok(())
    })?;
    assert_same(&seen.take()?, &[3; LEN]);
    pair.kernels.sum(queue, &frozen, &frozen, &other)?;
    expect_all(queue, &other, 6)?;
    // SAFETY: nobody borrows it.
    assert!(unsafe { queue.lend(&frozen) }?.memory().is_read_only);
    expect_all(&pair.theirs, &theirs, 3)
}

fn alignment_is_that_of_the_real_address(cx: &Context) -> Outcome {
    let pair = Pair::new(cx)?;
    let program =
        Program::portable("kernel void wide(global uint4 *x) { *x = (uint4)(1, 2, 3, 4); }");
    let wide = cx
        .supported(pair.shared.device().build(&program))?
        .kernel("wide")?;
    let (theirs, memory) = pair.their_buffer(0)?;
    let odd = pair.import::<u32>(after(memory, 2), 1, ());
    assert_fails_with(odd, ErrorKind::InvalidArgument, &["aligned", "u32"]);
    // An address alone, where the driver has addresses.
    let start = match pair.shared.device().info().backend() {
        Backend::OpenCl => after(memory, ELEMENT),
        _ => ForeignMemory::new(memory.handle.wrapping_byte_add(memory.offset + ELEMENT)),
    };
    let ours = pair.import::<u32>(start, 8, ())?;
    // SAFETY: the kernel writes four elements.
    let launch =
        |data: &Buffer<u32>| unsafe { pair.shared.launch(&wide, Grid::linear(1), (data,)) };
    assert_fails_with(
        launch(&ours),
        ErrorKind::InvalidArgument,
        &["aligned", "uint4"],
    );
    assert_fails(ours.cast::<u128>(), ErrorKind::InvalidArgument);
    launch(&ours.slice(3..)?)?;
    pair.shared.fill(&ours.slice(..2)?.cast()?, [8_u32, 9])?;
    pair.shared.finish()?;
    expect(
        &pair.theirs,
        &theirs.slice(..9)?,
        &[0, 8, 9, 0, 1, 2, 3, 4, 0],
    )
}

/// On a device of its own. Otherwise their buffer could reuse a larger memory object, with room beyond it.
fn what_is_not_the_devices_memory_is_refused(cx: &Context) -> Outcome {
    let (pair, witness) = (Pair::new(&cx.reopen()?)?, Witness::default());
    let ((_theirs, memory), mut heap) = (pair.their_buffer(0)?, vec![0_u32; LEN]);
    let null = ForeignMemory::new(std::ptr::null_mut());
    assert!(pair.import::<u32>(null, 0, witness.owner())?.is_empty());
    let mut wrong = vec![
        null,
        ForeignMemory {
            offset: usize::MAX - 3,
            ..memory
        },
    ];
    match pair.shared.device().info().backend() {
        Backend::Host => {}
        Backend::OpenCl => wrong.push(after(memory, ELEMENT)),
        _ => wrong.push(ForeignMemory::new(heap.as_mut_ptr().cast())),
    }
    for memory in wrong {
        assert_fails(
            pair.import::<u32>(memory, LEN, witness.owner()),
            ErrorKind::InvalidArgument,
        );
    }
    pair.shared.finish()?;
    witness.wait_for_none()
}
