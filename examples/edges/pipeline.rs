//! The device's part: one picture uploads while another is computed and a third downloads.

use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use image::{GrayImage, RgbaImage};
use polyqueue::{Buffer, Device, Grid, Pending, Queue, Result};
use polyqueue_examples::{Built, labelled_queue};

use crate::kernels::{self, HISTOGRAM_SHARE, Kernels, LEVELS};
use crate::stages::{Stages, Stopwatch};

/// The kernels index with 32 bits, and `otsu_level` squares in 128.
pub const MAX_PIXELS: u64 = 1 << 28;

/// Three queues that any number of threads share. The locks only keep the commands of one picture
/// together, so that its stage times are its own.
pub struct Pipeline {
    upload: Mutex<Queue>,
    compute: Mutex<Queue>,
    download: Queue,
    kernels: Built<Kernels>,
}

/// What the host function chose and started.
struct Outgoing {
    level: u32,
    time_to_pick: Duration,
    pixels: Pending<Vec<u8>>,
    watch: Stopwatch,
}

impl Pipeline {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            upload: Mutex::new(labelled_queue(device, "upload")?),
            compute: Mutex::new(labelled_queue(device, "compute")?),
            download: labelled_queue(device, "download")?,
            kernels: kernels::build(device)?,
        })
    }

    /// The edges of a picture of at most `MAX_PIXELS`, white on black, and the threshold chosen.
    pub fn edges(&self, picture: &RgbaImage, stages: &mut Stages) -> Result<(GrayImage, u32)> {
        let (width, height) = picture.dimensions();

        let upload = self.upload.lock().unwrap();
        let mut upload_watch = Stopwatch::start(&upload)?;
        let rgba = upload.upload(picture.as_raw())?;
        upload_watch.lap("upload")?;
        let uploaded = upload.record()?;
        drop(upload);

        let compute = self.compute.lock().unwrap();
        // `rgba` alone would order the queues. This keeps the wait out of the first stage's time.
        compute.wait_event(&uploaded)?;
        let mut compute_watch = Stopwatch::start(&compute)?;
        let strength = self.edge_strength(&compute, &rgba, width, height, &mut compute_watch)?;
        let counts = self.count_levels(&compute, &strength)?;
        compute_watch.lap("histogram")?;
        let outgoing = self.threshold_when_counted(&compute, strength, counts)?;
        let picked = compute.record()?;
        drop(compute);

        picked.wait()?;
        let mut outgoing = outgoing.recv().expect("the host function has run")?;
        let pixels = outgoing.pixels.wait()?;

        upload_watch.read(stages);
        compute_watch.read(stages);
        stages.add("pick level", Some(outgoing.time_to_pick));
        outgoing.watch.read(stages);
        let edges = GrayImage::from_raw(width, height, pixels).expect("a byte per pixel");
        Ok((edges, outgoing.level))
    }

    fn edge_strength(
        &self,
        queue: &Queue,
        rgba: &Buffer<u8>,
        width: u32,
        height: u32,
        watch: &mut Stopwatch,
    ) -> Result<Buffer<u8>> {
        let pixels = rgba.len() / 4;
        let (line, plane) = (
            Grid::linear(pixels),
            Grid::plane(width as usize, height as usize),
        );
        let (width, height) = (width as i32, height as i32);
        let (picture, blurred) = (queue.alloc::<u8>(pixels)?, queue.alloc::<u8>(pixels)?);
        match &self.kernels {
            Built::Checked(kernels) => {
                kernels.grey(queue, line, rgba, &picture)?;
                watch.lap("grey")?;
                kernels.blur(queue, plane, &picture, &blurred, width, height)?;
                watch.lap("blur")?;
                kernels.sobel(queue, plane, &blurred, &picture, width, height)?;
            }
            // SAFETY: each work-item writes its own pixel of one buffer, and reads within another.
            Built::InRust(module) => unsafe {
                let (blur, sobel) = (module.kernel("blur")?, module.kernel("sobel")?);
                queue.launch(&module.kernel("grey")?, line, (rgba, &picture))?;
                watch.lap("grey")?;
                queue.launch(&blur, plane, (&picture, &blurred, width, height))?;
                watch.lap("blur")?;
                queue.launch(&sobel, plane, (&blurred, &picture, width, height))?;
            },
        }
        watch.lap("sobel")?;
        Ok(picture)
    }

    fn count_levels(&self, queue: &Queue, strength: &Buffer<u8>) -> Result<Pending<Vec<u32>>> {
        let counts = queue.zeros::<u32>(LEVELS)?;
        let histogram = match &self.kernels {
            Built::Checked(kernels) => kernels.module().kernel("histogram")?,
            Built::InRust(module) => module.kernel("histogram")?,
        };
        let group = histogram.max_group_size().min(LEVELS);
        let grid = Grid::linear(strength.len().div_ceil(HISTOGRAM_SHARE) * group).group([group]);
        let pixels = strength.len() as u32;
        match &self.kernels {
            Built::Checked(kernels) => kernels.histogram(queue, grid, strength, &counts, pixels)?,
            // SAFETY: the kernel stops at `pixels`, a byte indexes `LEVELS` counts, and adds are atomic.
            Built::InRust(_) => unsafe {
                queue.launch(&histogram, grid, (strength, &counts, pixels))?
            },
        }
        queue.download(&counts)
    }

    /// Enqueues a host function that picks the level and sends the picture on its way.
    fn threshold_when_counted(
        &self,
        queue: &Queue,
        strength: Buffer<u8>,
        mut counts: Pending<Vec<u32>>,
    ) -> Result<mpsc::Receiver<Result<Outgoing>>> {
        let (download, kernels) = (self.download.clone(), self.kernels.clone());
        let mut pick_and_launch = move || {
            let start = Instant::now();
            let level = otsu_level(&counts.wait()?);
            let time_to_pick = start.elapsed();

            let mut watch = Stopwatch::start(&download)?;
            let grid = Grid::linear(strength.len());
            match &kernels {
                Built::Checked(kernels) => kernels.threshold(&download, grid, &strength, level)?,
                // SAFETY: each work-item touches its own pixel.
                Built::InRust(module) => unsafe {
                    download.launch(&module.kernel("threshold")?, grid, (&strength, level))?
                },
            }
            watch.lap("threshold")?;
            let pixels = download.download(&strength)?;
            watch.lap("download")?;
            Ok(Outgoing {
                level,
                time_to_pick,
                pixels,
                watch,
            })
        };
        let (sender, receiver) = mpsc::channel();
        queue.host_fn(move || {
            // An error returned from here would fail the queue, and so the other pictures too.
            sender.send(pick_and_launch()).ok();
            Ok(())
        })?;
        Ok(receiver)
    }
}

/// Otsu's method: the lowest level that best splits a histogram into two classes.
fn otsu_level(counts: &[u32]) -> u32 {
    let bins = || (0u32..).zip(counts.iter().map(|&count| u128::from(count)));
    let pixels: u128 = bins().map(|(_, count)| count).sum();
    let sum: u128 = bins().map(|(level, count)| u128::from(level) * count).sum();
    let (mut pixels_below, mut sum_below) = (0, 0);
    let (mut best_level, mut best_variance) = (0, 0);
    for (level, count) in bins() {
        pixels_below += count;
        sum_below += u128::from(level) * count;
        let gap = sum * pixels_below - sum_below * pixels;
        let variance = (gap * gap).checked_div(pixels_below * (pixels - pixels_below));
        if let Some(variance) = variance.filter(|&variance| variance > best_variance) {
            (best_level, best_variance) = (level, variance);
        }
    }
    best_level
}
