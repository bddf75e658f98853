//! Images and samplers, against the formulas of the OpenCL specification.

use bytemuck::{cast, cast_slice};
use polyqueue::{Addressing, ChannelOrder, ChannelType, Filter, Image, PixelFormat, Sampler};

use super::kernel;
use crate::harness::prelude::*;

cases![
    samplers_address_and_filter_every_kind_of_image,
    channels_are_converted_and_ordered,
    an_image_may_have_pitches_and_lie_in_a_slice,
    an_image_must_fit_its_buffer_and_its_parameter,
];

const SOURCE: &str = include_str!("images.cl");
const RED: PixelFormat = PixelFormat::new(ChannelOrder::R, ChannelType::F32);

#[derive(Clone, Copy, Debug)]
struct Mode(Addressing, Filter, bool);

impl Mode {
    fn sampler(self) -> Sampler {
        let sampler = Sampler::new(self.0, self.1);
        if self.2 {
            sampler.normalized()
        } else {
            sampler
        }
    }

    /// The pixels that count along one axis, with their weights. The border has none.
    fn taps(self, at: f32, size: usize) -> Vec<(usize, f32)> {
        let (Mode(addressing, filter, is_normalized), size) = (self, size as f32);
        let point: f32 = match addressing {
            Addressing::Repeat => (at - at.floor()) * size,
            Addressing::MirroredRepeat => (at - 2.0 * (at / 2.0).round_ties_even()).abs() * size,
            _ if is_normalized => at * size,
            _ => at,
        };
        let below: f32 = (point - 0.5).floor();
        let taps = match filter {
            Filter::Nearest => vec![(point.floor(), 1.0)],
            _ => vec![
                (below, below + 1.5 - point),
                (below + 1.0, point - 0.5 - below),
            ],
        };
        let place = |pixel: f32| match addressing {
            Addressing::Repeat => Some(pixel.rem_euclid(size)),
            Addressing::Clamp => (0.0..size).contains(&pixel).then_some(pixel),
            _ => Some(pixel.clamp(0.0, size - 1.0)),
        };
        let placed = |(pixel, weight)| Some((place(pixel)? as usize, weight));
        taps.into_iter().filter_map(placed).collect()
    }

    /// Of an image whose pixels count from 1. A coordinate beyond `axes` picks a layer.
    fn sample(self, at: [f32; 4], size: [usize; 3], axes: usize) -> f32 {
        let mut terms: Vec<(usize, f32)> = vec![(0, 1.0)];
        for axis in (0..3).rev() {
            let layer = (at[axis].round_ties_even() as usize).min(size[axis] - 1);
            let taps = if axis < axes {
                self.taps(at[axis], size[axis])
            } else {
                vec![(layer, 1.0)]
            };
            let refine = |&(index, weight): &(usize, f32)| {
                taps.iter()
                    .map(move |tap| (index * size[axis] + tap.0, weight * tap.1))
            };
            terms = terms.iter().flat_map(refine).collect();
        }
        terms.iter().fold(0.0, |sum, (index, weight)| {
            sum + (index + 1) as f32 * weight
        })
    }
}

/// Coordinates are sixteenths and pixels are small integers, so every result is exact.
fn samplers_address_and_filter_every_kind_of_image(cx: &Context) -> Outcome {
    use Addressing::*;
    let queue = cx.queue()?;
    let pixels = queue.upload(&Vec::from_iter((1..=30u8).map(f32::from)))?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut coordinate = |_| f32::from(random.i8(-24..40)) / [16.0, 4.0][random.usize(..4) / 3];
    let points: Vec<[f32; 4]> = (0..128)
        .map(|_| std::array::from_fn(&mut coordinate))
        .collect();
    let (at, out) = (queue.upload(&points)?, queue.alloc::<f32>(points.len())?);
    let addressings = [
        (ClampToEdge, false),
        (Clamp, false),
        (Clamp, true),
        (Repeat, true),
        (MirroredRepeat, true),
    ];
    for (name, axes, image) in [
        ("line", 1, Image::new_1d(&pixels, RED, 5)?),
        ("lines", 1, Image::new_1d_array(&pixels, RED, [5, 3])?),
        ("plane", 2, Image::new_2d(&pixels, RED, [5, 3])?),
        ("planes", 2, Image::new_2d_array(&pixels, RED, [5, 3, 2])?),
        ("volume", 3, Image::new_3d(&pixels, RED, [5, 3, 2])?),
    ] {
        let (kernel, grid) = (kernel(cx, SOURCE, name)?, Grid::linear(points.len()));
        for (addressing, is_normalized) in addressings {
            for filter in [Filter::Nearest, Filter::Linear] {
                let mode = Mode(addressing, filter, is_normalized);
                // SAFETY: each work-item has its own point and result.
                unsafe { queue.launch(&kernel, grid, (&image, mode.sampler(), &at, &out))? };
                for (point, found) in points.iter().zip(fetch(&queue, &out)?) {
                    let due: f32 = mode.sample(*point, image.size(), axes);
                    assert_eq!(found, due, "{name} at {point:?} with {mode:?}");
                }
            }
        }
    }
    Ok(())
}

fn channels_are_converted_and_ordered(cx: &Context) -> Outcome {
    use {ChannelOrder::*, ChannelType::*};
    let queue = cx.queue()?;
    let (memory, out) = (queue.alloc::<[u32; 4]>(4)?, queue.alloc::<[u32; 4]>(2)?);
    let bytes = memory.cast::<u8>()?;
    let (f, i) = (cast::<[f32; 4], [u32; 4]>, cast::<[i32; 4], [u32; 4]>);
    let counting: [u32; 4] = [2, 3, 4, 5];
    let colour = f([0.25, -3.0, 2.0, 1.0]);
    let beyond = f([f32::NAN, -3.0, 2.0, 0.999_999]);
    // Writing the colour gives the bytes, and reading those gives the last column.
    #[rustfmt::skip]
    let rows: [(_, _, _, _, &[u8], _); _] = [
        (Rgba, U8, "ui", [2, 3, 256, 5], &[2, 3, 255, 5], [2, 3, 255, 5]),
        (Bgra, U8, "ui", counting, &[4, 3, 2, 5], counting),
        (Argb, U32, "ui", counting, cast_slice(&[5, 2, 3, 4]), counting),
        (Abgr, U16, "ui", counting, cast_slice(&[5u16, 4, 3, 2]), counting),
        (Ra, I8, "i", i([-200, 3, 4, 200]), &[128, 127], i([-128, 0, 0, 127])),
        (Rg, I16, "i", i([-2, 3, 4, 5]), cast_slice(&[-2i16, 3]), i([-2, 3, 0, 1])),
        (R, I32, "i", i([-2, 3, 4, 5]), cast_slice(&[-2]), i([-2, 0, 0, 1])),
        (Rgba, F32, "f", colour, cast_slice(&colour), colour),
        (Rgba, F16, "f", colour, cast_slice(&[0x3400u16, 0xc200, 0x4000, 0x3c00]), colour),
        (Luminance, F16, "f", colour, &[0, 0x34], f([0.25, 0.25, 0.25, 1.0])),
        (Intensity, F32, "f", colour, cast_slice(&colour[..1]), f([0.25; 4])),
        (Rgba, Unorm8, "f", beyond, &[0, 0, 255, 255], f([0.0, 0.0, 1.0, 1.0])),
        (A, Unorm16, "f", beyond, &[255, 255], f([0.0, 0.0, 0.0, 1.0])),
        (Rgba, Snorm8, "f", beyond, &[0, 128, 127, 127], f([0.0, -1.0, 1.0, 1.0])),
        (Rg, Snorm16, "f", f([1.0, -1.0, 0.0, 0.0]), &[255, 127, 1, 128], f([1.0, -1.0, 0.0, 1.0])),
    ];
    for (order, channel, suffix, colour, stored, read) in rows {
        let format = PixelFormat::new(order, channel);
        let (line, plane) = (
            Image::new_1d(&memory, format, 3)?,
            Image::new_2d(&memory, format, [3, 1])?,
        );
        let [writer, reader] =
            ["write", "read"].map(|verb| kernel(cx, SOURCE, &format!("{verb}_{suffix}")));
        queue.fill(&bytes, 0x55)?;
        // SAFETY: there is one work-item, and `out` holds its two colours.
        unsafe {
            let (grid, floats) = (Grid::linear(1), out.cast::<f32>()?);
            if suffix == "f" {
                queue.launch(&writer?, grid, (&line, cast::<_, [f32; 4]>(colour)))?;
                queue.launch(&reader?, grid, (&plane, &floats))?;
            } else {
                queue.launch(&writer?, grid, (&line, colour))?;
                queue.launch(&reader?, grid, (&plane, &out))?;
            }
        }
        let mut due = vec![0x55; bytes.len()];
        due[stored.len()..][..stored.len()].copy_from_slice(stored);
        assert_eq!(fetch(&queue, &bytes)?, due, "writing {format:?}");
        let one: u32 = if suffix == "f" { 1f32.to_bits() } else { 1 };
        let alpha: u32 = if matches!(order, R | Rg | Luminance) {
            one
        } else {
            0
        };
        assert_eq!(
            fetch(&queue, &out)?,
            [read, [0, 0, 0, alpha]],
            "reading {format:?}"
        );
    }
    Ok(())
}

fn an_image_may_have_pitches_and_lie_in_a_slice(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let mut due = Vec::from_iter((0..24u8).map(f32::from));
    let (pixels, out) = (queue.upload(&due)?, queue.alloc::<i32>(4)?);
    let image = Image::new_3d(&pixels.slice(3..)?, RED, [3, 2, 2])?.with_pitches(4, 10)?;
    let kernel = kernel(cx, SOURCE, "double_all")?;
    // SAFETY: each work-item has its own pixel, and only the first writes `out`.
    unsafe { queue.launch(&kernel, Grid::volume(3, 2, 2), (10i32, image, &out))? };
    for row in [3, 7, 13, 17] {
        due[row..row + 3].iter_mut().for_each(|pixel| *pixel *= 2.0);
    }
    expect(&queue, &pixels, &due)?;
    expect(&queue, &out, &[3, 2, 2, 13])
}

fn an_image_must_fit_its_buffer_and_its_parameter(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (pixels, out) = (queue.zeros::<f32>(12)?, queue.alloc::<f32>(8)?);
    let plane = |size| Image::new_2d(&pixels, RED, size);
    let colours = PixelFormat::new(ChannelOrder::Rgba, ChannelType::F32);
    let (kernel, grid) = (kernel(cx, SOURCE, "read_f")?, Grid::linear(1));
    let line = Image::new_1d(&pixels, RED, 12)?;
    // SAFETY: each is refused.
    let launches = unsafe {
        [
            queue.launch(&kernel, grid, (&line, &out)),
            queue.launch(&kernel, grid, (&pixels, &out)),
            queue.launch(&kernel, grid, (plane([4, 3])?, &line)),
            queue.launch(&kernel, grid, (plane([4, 3])?,)),
        ]
    };
    let views = [
        plane([4, 4]),
        plane([0, 3]),
        plane([usize::MAX, 2]),
        plane([4, 3])?.with_pitches(3, 0),
        plane([4, 3])?.with_pitches(5, 0),
        Image::new_1d(&pixels.slice(1..)?, colours, 1),
    ];
    for refused in views.map(|view| view.map(drop)).into_iter().chain(launches) {
        assert_fails(refused, ErrorKind::InvalidArgument);
    }
    Ok(())
}
