//! Cases that end in each of the ways that the runner must tell apart.

use polyqueue_conformance::{Context, Outcome, cases};

cases![
    passes,
    passes_too,
    skips,
    fails,
    hangs,
    times_out,
    crashes,
    spoils_exit,
    fails_on_seed_7
];

fn passes(_: &Context) -> Outcome {
    print!("a driver's chatter, with no line end");
    Ok(())
}

fn passes_too(_: &Context) -> Outcome {
    println!("process {}", std::process::id());
    Ok(())
}

fn skips(cx: &Context) -> Outcome {
    cx.require(false, "a flux capacitor")
}

fn fails(_: &Context) -> Outcome {
    eprintln!("\x1b[1m<&> noise\0");
    panic!("1 < 2 & \"so on\"");
}

fn hangs(cx: &Context) -> Outcome {
    let [queue] = cx.queues(["forgotten"])?;
    let _gate = cx.gate(&queue)?;
    loop {
        std::thread::park();
    }
}

fn times_out(cx: &Context) -> Outcome {
    let [queue] = cx.impatient()?.queues(["stuck"])?;
    let _gate = cx.gate(&queue)?;
    Ok(queue.finish()?)
}

fn crashes(_: &Context) -> Outcome {
    eprintln!("last words");
    std::process::abort()
}

fn spoils_exit(_: &Context) -> Outcome {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            std::process::abort()
        }
    }
    thread_local!(static BOMB: Bomb = const { Bomb });
    BOMB.with(|_| Ok(()))
}

fn fails_on_seed_7(cx: &Context) -> Outcome {
    assert_ne!(cx.seed(), 7);
    Ok(())
}
