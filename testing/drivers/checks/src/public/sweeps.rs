//! What the fault sweeps run again and again, each time with another call failing.

use polyqueue::{Device, Grid, Program, Result};

use super::rig::LEN;

crate::scenarios![open_a_device, small_job];

fn open_a_device() -> Result<()> {
    let device = Device::open_default()?;
    println!("opened {}\n{:?}", device.info(), device.info());
    for skipped in device.skipped() {
        println!("skipped {skipped}");
    }
    Ok(())
}

/// Any call may give an error, but none a wrong value.
fn small_job() -> Result<()> {
    match job() {
        Ok(values) => {
            assert_eq!(values, [(1 + 2 + 2) * 2; LEN]);
            println!("the job is right");
        }
        Err(error) => println!("the job failed with {:?}: {error}", error.kind()),
    }
    Ok(())
}

/// Uses every kind of driver object, and every kind of command.
fn job() -> Result<Vec<u32>> {
    const SOURCE: &str = "kernel void add(global uint *x, global const uint *y) {
        x[get_global_id(0)] += y[get_global_id(0)];
    }";
    let device = Device::open_default()?;
    let (first, second) = (device.queue()?, device.queue()?);
    let kernel = device.build(&Program::portable(SOURCE))?.kernel("add")?;
    // SAFETY: each work-item touches its own elements.
    let add = |queue: &polyqueue::Queue, x, y| unsafe {
        queue.launch(&kernel, Grid::linear(LEN), (x, y))
    };
    let (x, y) = (first.upload(&[1_u32; LEN])?, first.alloc::<u32>(LEN)?);
    first.fill(&y, 2)?;
    let before = first.timestamp()?;
    add(&first, &x, &y)?;
    let after = first.timestamp()?;
    second.run(&device.graph(|queue| add(queue, &x, &y))?)?;
    second.copy(&x, &y)?;
    let signal = device.signal(0_u32)?;
    second.write_signal(&signal, 1)?;
    second.host_fn(|| Ok(()))?;
    add(&first, &x, &y)?;
    after.since(&before)?;
    first.download(&x)?.wait()
}
