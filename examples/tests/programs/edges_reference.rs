//! Edge detection as a textbook has it, sharing no code with the example.

use image::{GrayImage, Luma, RgbaImage};

const BLUR: [[i32; 5]; 5] = [
    [1, 4, 6, 4, 1],
    [4, 16, 24, 16, 4],
    [6, 24, 36, 24, 6],
    [4, 16, 24, 16, 4],
    [1, 4, 6, 4, 1],
];
const SOBEL_X: [[i32; 3]; 3] = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]];
const SOBEL_Y: [[i32; 3]; 3] = [[-1, -2, -1], [0, 0, 0], [1, 2, 1]];

pub fn edges(picture: &RgbaImage) -> GrayImage {
    let (width, height) = picture.dimensions();
    let image = |pixel: &dyn Fn(u32, u32) -> f64| {
        GrayImage::from_fn(width, height, |x, y| Luma([pixel(x, y) as u8]))
    };
    let grey = image(&|x, y| {
        let [red, green, blue, alpha] = picture[(x, y)].0.map(f64::from);
        let luma = ((77.0 * red + 150.0 * green + 29.0 * blue) / 256.0).round();
        (128.0 + (luma - 128.0) * alpha / 255.0).round()
    });
    let blurred = image(&|x, y| (convolve(&grey, &BLUR, x, y) / 256.0).round());
    let strength = image(&|x, y| {
        (convolve(&blurred, &SOBEL_X, x, y).abs() + convolve(&blurred, &SOBEL_Y, x, y).abs()) / 2.0
    });
    let level = otsu_level(&strength);
    image(&|x, y| 255.0 * f64::from(strength[(x, y)][0] > level))
}

fn convolve<const N: usize>(image: &GrayImage, weights: &[[i32; N]; N], x: u32, y: u32) -> f64 {
    let reach = N as i32 / 2;
    let mut sum = 0;
    for (dy, row) in (-reach..).zip(weights) {
        for (dx, weight) in (-reach..).zip(row) {
            let x = x.saturating_add_signed(dx).min(image.width() - 1);
            let y = y.saturating_add_signed(dy).min(image.height() - 1);
            sum += weight * i32::from(image[(x, y)][0]);
        }
    }
    f64::from(sum)
}

/// The first level with the greatest variance between the two classes.
fn otsu_level(values: &[u8]) -> u8 {
    let mut sorted = values.to_vec();
    sorted.sort_unstable();
    let variance = |level: u8| {
        let (low, high) = sorted.split_at(sorted.partition_point(|&value| value <= level));
        let sum = |class: &[u8]| class.iter().map(|&value| u128::from(value)).sum::<u128>();
        let (lows, highs) = (low.len() as u128, high.len() as u128);
        (sum(high) * lows - sum(low) * highs).pow(2) / (lows * highs).max(1)
    };
    (0..=255)
        .rev()
        .max_by_key(|&level| variance(level))
        .unwrap()
}
