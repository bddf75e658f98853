//! A kernel's `printf` has reached standard output when a wait for the kernel returns.

use crate::harness::prelude::*;

cases![
    what_a_kernel_prints_has_appeared_once_later_work_has_ended,
    a_kernel_in_a_graph_prints_at_each_run,
];

/// Gives `work` a queue and a way to launch a kernel that prints a number and a comma.
fn assert_prints(
    cx: &Context,
    expected: &str,
    work: impl FnOnce(&Queue, &dyn Fn(&Queue, u32) -> polyqueue::Result<()>) -> Outcome,
) -> Outcome {
    const SOURCE: &str = r#"kernel void say(uint number) { printf("%u,\n", number); }"#;
    cx.subprocess(&[], || {
        let (queue, kernel) = (cx.queue()?, cx.kernel(&Program::portable(SOURCE), "say")?);
        // SAFETY: the kernel touches no memory.
        let say = |queue: &Queue, n| unsafe { queue.launch(&kernel, Grid::linear(1), (n,)) };
        assert_eq!(
            printed_by(|| work(&queue, &say))?.replace('\n', ""),
            expected
        );
        Ok(())
    })
}

fn what_a_kernel_prints_has_appeared_once_later_work_has_ended(cx: &Context) -> Outcome {
    assert_prints(cx, "1,2,", |queue, say| {
        say(queue, 1)?;
        expect_all(queue, &filled(queue, 7)?, 7)?;
        say(queue, 2)?;
        Ok(queue.finish()?)
    })
}

fn a_kernel_in_a_graph_prints_at_each_run(cx: &Context) -> Outcome {
    assert_prints(cx, "3,3,", |queue, say| {
        let graph = queue.device().graph(|queue| say(queue, 3))?;
        queue.run(&graph)?;
        queue.run(&graph)?;
        Ok(queue.finish()?)
    })
}
