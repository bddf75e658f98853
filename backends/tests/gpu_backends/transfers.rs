//! Copies and fills write exactly their bytes.

use polyqueue_backends::Op;

use crate::rig::{at, copy, fill, noise, on_each_device};

#[test]
fn a_copy_within_one_allocation() {
    on_each_device(|_, mut rig| {
        let mut expected = noise(1000);
        let memory = rig.upload(&expected);
        rig.run(&copy(at(&memory, 7), at(&memory, 501), 333));
        expected.copy_within(7..340, 501);
        assert_eq!(rig.download(&memory, 1000), expected);
    });
}

#[test]
fn fills_of_every_width() {
    on_each_device(|_, mut rig| {
        for width in (0..=rig.properties.max_fill_pattern.ilog2()).map(|power| 1 << power) {
            let mut expected = noise(9 * width);
            let memory = rig.upload(&expected);
            let pattern: Vec<u8> = (1..=width).map(|byte| byte as u8).collect();
            rig.run(&fill(at(&memory, 3 * width), 5 * width, &pattern));
            expected[3 * width..8 * width].copy_from_slice(&pattern.repeat(5));
            assert_eq!(rig.download(&memory, 9 * width), expected, "width {width}");
        }
    });
}

#[test]
fn strided_copies_that_end_at_the_last_byte() {
    const LEN: usize = 1000;
    let (width, rows) = (7, 9);
    on_each_device(|_, mut rig| {
        for (from_pitch, to_pitch) in [(7, 7), (13, 13), (11, 29), (31, 7)] {
            for one_allocation in [false, true] {
                let mut expected = noise(LEN);
                let (target, other) = (rig.upload(&expected), rig.upload(&expected));
                let (from, to) = (23, LEN - (rows - 1) * to_pitch - width);
                rig.run(&Op::Copy2d {
                    from: at(if one_allocation { &target } else { &other }, from),
                    from_pitch,
                    to: at(&target, to),
                    to_pitch,
                    width,
                    rows,
                });
                for row in 0..rows {
                    let start = from + row * from_pitch;
                    expected.copy_within(start..start + width, to + row * to_pitch);
                }
                let case = (from_pitch, to_pitch, one_allocation);
                assert_eq!(rig.download(&target, LEN), expected, "{case:?}");
            }
        }
    });
}
