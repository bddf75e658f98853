//! Launching: arguments, grids and programs.

mod arguments;
mod grids;
mod programs;
mod resources;

use std::sync::atomic::Ordering;

use polyqueue::HostBatch;

use crate::harness::prelude::*;

/// The Rust side of `Padded`, with the tail padding that C adds.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Padded {
    wide: i64,
    narrow: i32,
    padding: i32,
}

/// A kernel of `launch.cl`.
fn kernel(cx: &Context, name: &str) -> Outcome<Kernel> {
    Ok(cx.module("launch.cl", program)?.kernel(name)?)
}

fn store<T: polyqueue::Pod>(batch: &HostBatch, arg: usize, values: impl IntoIterator<Item = T>) {
    let out = batch.buffer::<T>(arg);
    values
        .into_iter()
        .enumerate()
        .for_each(|(i, v)| out.set(i, v));
}

fn program() -> Program {
    Program::portable(include_str!("launch.cl"))
        .host_kernel("nothing", |_| {})
        .host_kernel("scalars", |batch| {
            let (a, b) = (batch.value::<i8>(0).into(), batch.value::<i16>(2).into());
            let (c, d) = (batch.value::<u32>(3).into(), batch.value::<i64>(4));
            store(batch, 1, [a, b, c, d, (batch.value::<f32>(5) * 4.0) as i64]);
        })
        .host_kernel("structure", |batch| {
            let value = batch.value::<Padded>(0);
            store(batch, 1, [value.wide, value.narrow.into()]);
        })
        .host_kernel("many", |batch| {
            store(
                batch,
                0,
                (1..24).map(|arg| i64::from(batch.value::<i32>(arg))),
            );
        })
        .host_kernel("scale", |batch| {
            let (factor, data) = (batch.buffer::<f32>(0).get(0), batch.buffer::<[f32; 4]>(1));
            for i in batch.spans().flatten() {
                data.set(i, data.get(i).map(|lane| lane * factor));
            }
        })
        .host_kernel("visit", |batch| {
            let [width, height] = [1, 2].map(|arg| batch.value::<u32>(arg) as usize);
            let out = batch.buffer::<u32>(0);
            for [x, y, z] in batch.items() {
                let id = (z * height + y) * width + x;
                out.atomic(id).fetch_add(id as u32 + 1, Ordering::Relaxed);
            }
        })
        .host_kernel("shape", |batch| {
            let sizes = [batch.global_size(), batch.group_size()].concat();
            if batch.items().any(|id| id == [0; 3]) {
                store(batch, 0, sizes.into_iter().map(|size| size as u32));
            }
        })
        .host_kernel("group_sums", |batch| {
            let (input, out) = (batch.buffer::<u32>(0), batch.buffer::<u32>(1));
            for group in batch.groups() {
                out.set(
                    group.id()[0],
                    group.items().map(|[x, ..]| input.get(x)).sum(),
                );
            }
        })
}
