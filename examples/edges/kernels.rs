//! The program: OpenCL C for devices, and the same in Rust for a host with no C++ compiler.

use std::sync::atomic::Ordering;

use polyqueue::{Device, HostBatch, Program, Result};
use polyqueue_examples::Built;

/// The number of grey levels, and so of histogram bins.
pub const LEVELS: usize = 256;
/// The pixels that one work-group counts.
pub const HISTOGRAM_SHARE: usize = 16384;

#[polyqueue::program(path = "edges/edges.cl")]
pub struct Kernels;

pub fn build(device: &Device) -> Result<Built<Kernels>> {
    let program = Kernels::program().define("HISTOGRAM_SHARE", HISTOGRAM_SHARE);
    Built::new(device, program, Kernels::from_module, in_rust)
}

fn in_rust(program: Program) -> Program {
    program
        .host_kernel("grey", grey)
        .host_kernel("blur", blur)
        .host_kernel("sobel", sobel)
        .host_kernel("histogram", histogram)
        .host_kernel("threshold", threshold)
}

fn grey(batch: &HostBatch) {
    let (rgba, out) = (batch.buffer::<u8>(0), batch.buffer::<u8>(1));
    for i in batch.spans().flatten() {
        let channel = |index| u32::from(rgba.get(4 * i + index));
        let luma = (77 * channel(0) + 150 * channel(1) + 29 * channel(2) + 128) / 256;
        let alpha = channel(3);
        out.set(i, ((luma * alpha + 128 * (255 - alpha) + 127) / 255) as u8);
    }
}

fn blur(batch: &HostBatch) {
    let weigh = |[a, b, c, d, e]: [i32; 5]| a + 4 * b + 6 * c + 4 * d + e;
    filter(batch, |rows| (weigh(rows.map(weigh)) + 128) / 256);
}

fn sobel(batch: &HostBatch) {
    let weigh = |[a, b, c]: [i32; 3]| a + 2 * b + c;
    filter(batch, |rows| {
        let across = weigh(rows.map(|[left, _, right]| right - left));
        let down = weigh(rows[2]) - weigh(rows[0]);
        ((across.abs() + down.abs()) / 2).min(255)
    });
}

/// Computes each pixel from the `N` by `N` around it. Beyond the border, the border repeats.
fn filter<const N: usize>(batch: &HostBatch, compute: impl Fn([[i32; N]; N]) -> i32) {
    let (picture, out) = (batch.buffer::<u8>(0), batch.buffer::<u8>(1));
    let [width, height, _] = batch.global_size();
    let around = |centre: usize, len: usize| -> [usize; N] {
        std::array::from_fn(|step| (centre + step).saturating_sub(N / 2).min(len - 1))
    };
    for [x, y, _] in batch.items() {
        let columns = around(x, width);
        let row = |y| columns.map(|x| i32::from(picture.get(y * width + x)));
        out.set(y * width + x, compute(around(y, height).map(row)) as u8);
    }
}

fn histogram(batch: &HostBatch) {
    let (strength, counts) = (batch.buffer::<u8>(0), batch.buffer::<u32>(1));
    let mut own = [0; LEVELS];
    for group in batch.groups() {
        let start = group.id()[0] * HISTOGRAM_SHARE;
        for i in start..strength.len().min(start + HISTOGRAM_SHARE) {
            own[usize::from(strength.get(i))] += 1;
        }
    }
    for (level, count) in own.into_iter().enumerate() {
        counts.atomic(level).fetch_add(count, Ordering::Relaxed);
    }
}

fn threshold(batch: &HostBatch) {
    let (strength, level) = (batch.buffer::<u8>(0), batch.value::<u32>(1));
    for i in batch.spans().flatten() {
        let is_edge = u32::from(strength.get(i)) > level;
        strength.set(i, if is_edge { 255 } else { 0 });
    }
}
