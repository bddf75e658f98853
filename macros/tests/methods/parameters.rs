//! Each kind of parameter.

use std::mem::offset_of;

use half::f16;
use polyqueue::{Addressing, ChannelOrder, ChannelType, Filter, Image, PixelFormat, Sampler};
use polyqueue::{ErrorKind, Grid, Local, Result};

use crate::{host, read};

#[polyqueue::program(path = "tests/methods/kernels/parameters.cl")]
struct Kernels;

fn run(test: impl FnOnce(&Kernels, &polyqueue::Queue) -> Result<()>) -> Result<()> {
    host().map_or(Ok(()), |queue| {
        test(&Kernels::build(queue.device())?, &queue)
    })
}

#[test]
fn scalars_keep_their_widths_and_signs() -> Result<()> {
    run(|kernels, queue| {
        let (out, half) = (queue.zeros(6)?, f16::from_f32(0.5));
        kernels.scalars(
            queue,
            Grid::linear(1),
            -1,
            65535,
            -1 << 40,
            half,
            1.5,
            1e300,
            &out,
        )?;
        assert_eq!(
            read(queue, &out)?,
            [-1.0, 65535.0, -(2f64.powi(40)), 0.5, 1.5, 1e300]
        );
        Ok(())
    })
}

#[test]
fn vectors_are_arrays_and_three_lanes_take_four() -> Result<()> {
    run(|kernels, queue| {
        let points = queue.upload(&[[1.0f32, 2.0, 3.0, 0.0]; 2])?;
        kernels.vectors(
            queue,
            Grid::linear(2),
            [10.0, 20.0, 30.0, 0.0],
            [2, 3],
            &points,
        )?;
        assert_eq!(read(queue, &points)?[1][..3], [16.0, 32.0, 48.0]);
        Ok(())
    })
}

#[test]
fn structs_have_the_kernels_layout() -> Result<()> {
    assert_eq!(
        (size_of::<KernelsBody>(), offset_of!(KernelsBody, at)),
        (80, 16)
    );
    assert_eq!(
        (
            size_of::<KernelsWireFormat>(),
            offset_of!(KernelsWireFormat, value)
        ),
        (5, 1)
    );
    run(|kernels, queue| {
        let mut body = KernelsBody {
            type_: 2,
            at: [1.0, 2.0, 3.0, 4.0],
            ..Default::default()
        };
        body.ranges[1] = KernelsRange { low: 5, high: 9 };
        body.either.bytes = 0.5f32.to_ne_bytes();
        body.history[32] = 7;
        let (bodies, wire) = (queue.zeros(2)?, KernelsWireFormat { tag: 1, value: 100 });
        kernels.structs(queue, Grid::linear(2), body, wire, &bodies)?;
        let second: KernelsBody = read(queue, &bodies)?[1];
        assert_eq!(second.at, [2.5, 4.5, 6.5, 8.5]);
        assert_eq!((second.ranges[1].high, second.history[32]), (109, 7));
        Ok(())
    })
}

#[test]
fn local_memory_and_untyped_buffers() -> Result<()> {
    run(|kernels, queue| {
        let (numbers, grid) = (queue.upload(&[1, 2, 3, 4])?, Grid::linear(4).group([4]));
        kernels.reverse(queue, grid, &numbers, Local::new(4))?;
        assert_eq!(read(queue, &numbers)?, [4, 3, 2, 1]);
        Ok(())
    })
}

#[test]
fn images_and_samplers() -> Result<()> {
    run(|kernels, queue| {
        let format = PixelFormat::new(ChannelOrder::R, ChannelType::F32);
        let image = Image::new_2d(&queue.upload(&[1.0f32, 2.0, 3.0, 4.0])?, format, [2, 2])?;
        let (sampler, out) = (
            Sampler::new(Addressing::ClampToEdge, Filter::Linear),
            queue.zeros(1)?,
        );
        kernels.centre(queue, Grid::linear(1), &image, sampler, &out)?;
        assert_eq!(read(queue, &out)?, [2.5]);
        Ok(())
    })
}

#[test]
fn one_signal_or_several() -> Result<()> {
    run(|kernels, queue| {
        let (from, to) = (
            queue.device().signal(7u32)?,
            queue.device().signals::<u64>(2)?,
        );
        kernels.relay(queue, Grid::linear(1), &from, &to)?;
        queue.finish()?;
        assert_eq!(to.get(1).unwrap().load(), 7);
        Ok(())
    })
}

#[test]
fn more_parameters_than_a_tuple_has() -> Result<()> {
    run(|kernels, queue| {
        let (out, signal) = (queue.zeros(1)?, queue.device().signal(1000u32)?);
        #[rustfmt::skip]
        kernels.many(
            queue, Grid::linear(1),
            1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
            &signal, &out,
        )?;
        assert_eq!(read(queue, &out)?, [1300]);
        Ok(())
    })
}

#[test]
fn a_method_makes_a_checked_launch() -> Result<()> {
    run(|kernels, queue| {
        let points = queue.zeros(2)?;
        kernels.vectors(queue, Grid::linear(3), [0.0; 4], [1, 1], &points)?;
        let error = queue.finish().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::KernelFault);
        assert!(error.to_string().contains("parameters.cl:11:"), "{error}");
        Ok(())
    })
}
