//! Safe code cannot make a stock kernel race or leave its buffers.

use polyqueue_kernels::*;

use crate::harness::prelude::*;

cases![
    overlap_that_would_race_is_refused,
    lengths_that_do_not_fit_are_refused,
    bad_sparse_indices_are_refused,
    a_matrix_whose_upload_was_skipped_is_never_indexed,
    doubles_are_refused_exactly_where_the_device_has_none,
    every_function_can_be_recorded,
    a_graph_keeps_its_scratch_memory,
    a_graph_that_was_skipped_runs_again,
];

fn identity(queue: &Queue) -> polyqueue::Result<CsrMatrix<f32>> {
    CsrMatrix::upload(queue, 4, &[0, 1, 2, 3, 4], &[0, 1, 2, 3], &[1.0; 4])
}

fn overlap_that_would_race_is_refused(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let all = queue.upload(&[1.0f32; 12])?;
    let (a, shifted, apart) = (&all.slice(..4)?, &all.slice(3..7)?, &all.slice(8..)?);
    let (inside, matrix) = (&all.slice(1..2)?, &identity(queue)?);
    for result in [
        axpy(queue, 1.0, a, shifted),
        axpy(queue, inside, apart, a),
        scale(queue, inside, a),
        add(queue, shifted, apart, a),
        add(queue, apart, a, shifted),
        sum(queue, a, inside),
        dot(queue, apart, a, inside),
        prefix_sum(queue, a, shifted),
        histogram(queue, a, 0.0..=1.0, &shifted.cast()?),
        transpose(queue, a, 2, 2, a),
        spmv(queue, matrix, a, a),
        spmv(queue, matrix, a, matrix.values()),
    ] {
        assert_fails_with(result, ErrorKind::InvalidArgument, &["overlaps"]);
    }
    // Inputs may overlap each other, and a neighbour is not an overlap.
    add(queue, a, &all.slice(1..5)?, &all.slice(5..9)?)?;
    expect(
        queue,
        &all,
        &[1, 1, 1, 1, 1, 2, 2, 2, 2, 1, 1, 1].map(|n: i16| n.into()),
    )
}

fn lengths_that_do_not_fit_are_refused(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let buffer = |len| queue.zeros::<f32>(len);
    let (one, four, five, out) = (&buffer(1)?, &buffer(4)?, &buffer(5)?, &buffer(4)?);
    for result in [
        axpy(queue, 1.0, five, out),
        scale(queue, &buffer(0)?, out),
        add(queue, four, five, out),
        add(queue, five, five, out),
        sum(queue, four, &buffer(0)?),
        dot(queue, five, four, one),
        prefix_sum(queue, five, out),
        transpose(queue, four, 2, 3, out),
        transpose(queue, four, usize::MAX / 2 + 3, 2, out),
        transpose(queue, five, 1, 5, out),
        spmv(queue, &identity(queue)?, one, out),
        spmv(queue, &identity(queue)?, four, one),
    ] {
        assert_fails_with(result, ErrorKind::InvalidArgument, &["elements"]);
    }
    expect_all(queue, out, 0.0)
}

fn bad_sparse_indices_are_refused(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let matrices: [(&[u32], &[u32], &str); 6] = [
        (&[], &[0, 1], "must begin with 0"),
        (&[1, 2], &[0, 1], "must begin with 0"),
        (&[0, 3], &[0, 1], "end with the 2 entries"),
        (&[0, 9, 2], &[0, 1], "row 1 starts at 9 but ends at 2"),
        (&[0, 2], &[0, 3], "entry 1 is in column 3"),
        (&[0, 2], &[0], "1 column indices for 2 values"),
    ];
    for (starts, indices, complaint) in matrices {
        let refused = CsrMatrix::upload(queue, 3, starts, indices, &[1.0f32; 2]);
        assert_fails_with(refused, ErrorKind::InvalidArgument, &[complaint]);
    }
    Ok(())
}

fn a_matrix_whose_upload_was_skipped_is_never_indexed(cx: &Context) -> Outcome {
    let [loader, user] = &cx.queues(["loader", "user"])?;
    let (x, y) = (user.zeros(4)?, user.zeros(4)?);
    let matrix = fail_behind(cx, loader, || Ok(identity(loader)?))?;
    loader.recover()?;
    user.fill(matrix.values(), 1.0)?;
    let result = spmv(user, &matrix, &x, &y).and_then(|()| user.finish());
    assert_caused_by(result, CAUSE);
    Ok(())
}

fn doubles_are_refused_exactly_where_the_device_has_none(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let x = queue.upload(&[1.0f64 + 1e-12])?;
    let result = scale(queue, 2.0, &x);
    if cx.device()?.info().double() {
        result?;
        return expect_all(queue, &x, 2.0 + 2e-12);
    }
    assert_fails_with(result, ErrorKind::Unsupported, &["f64"]);
    Ok(())
}

fn every_function_can_be_recorded(cx: &Context) -> Outcome {
    let queue = &cx.queue()?;
    let matrix = identity(queue)?;
    let (a, b) = (&queue.zeros::<f32>(4)?, &queue.zeros(4)?);
    let (total, counts) = (&queue.zeros(1)?, &queue.zeros(2)?);
    let graph = cx.device()?.graph(|queue| {
        prefix_sum(queue, a, a)?;
        transpose(queue, a, 2, 2, b)?;
        spmv(queue, &matrix, b, a)?;
        axpy(queue, 2.0, b, a)?;
        sum(queue, a, total)?;
        histogram(queue, a, 0.0..=20.0, counts)
    })?;
    for _ in 0..2 {
        queue.fill(a, 1.0)?;
        queue.run(&graph)?;
        expect(queue, a, &[3.0, 9.0, 6.0, 12.0])?;
        expect_all(queue, total, 30.0)?;
        expect(queue, counts, &[3, 1])?;
    }
    Ok(())
}

fn a_graph_keeps_its_scratch_memory(cx: &Context) -> Outcome {
    const LEN: usize = 9000;
    let queues = cx.queues(["first", "second"])?;
    let (x, total) = (queues[0].zeros::<f32>(LEN)?, queues[0].alloc(1)?);
    let totals = queues[0].alloc(6)?;
    let graph = cx.device()?.graph(|queue| sum(queue, &x, &total))?;
    for (round, queue) in queues.iter().cycle().take(6).enumerate() {
        queue.fill(&x, round as f32)?;
        queue.run(&graph)?;
        // This would get the graph's scratch memory, had that gone back to the pool.
        queue.fill(&queue.alloc(3)?, f32::NAN)?;
        queue.copy(&total, &totals.slice(round..=round)?)?;
    }
    let expected: Vec<f32> = (0..6).map(|round| (round * LEN) as f32).collect();
    expect(&queues[0], &totals, &expected)
}

/// Nobody can rewrite its scratch memory. What the user can reach stays stale until they do.
fn a_graph_that_was_skipped_runs_again(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (x, total) = (queue.upload(&[1.0f32; 9000])?, queue.alloc(1)?);
    let inner = cx.device()?.graph(|queue| sum(queue, &x, &total))?;
    let outer = cx.device()?.graph(|queue| queue.run(&inner))?;
    for graph in [inner, outer] {
        fail_behind(cx, &queue, || Ok(queue.run(&graph)?))?;
        queue.recover()?;
        assert_caused_by(queue.run(&graph).and_then(|()| queue.finish()), CAUSE);
        queue.recover()?;
        queue.fill(&total, 0.0)?;
        queue.run(&graph)?;
        expect_all(&queue, &total, 9000.0)?;
    }
    Ok(())
}
