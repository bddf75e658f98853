//! The picture that is used when none is named.

use image::{Rgba, RgbaImage};

/// A sun, a house and hills under a shaded sky, with some grain for the blur to remove.
pub fn draw() -> RgbaImage {
    RgbaImage::from_fn(640, 480, |x, y| {
        let grain = ((y * 640 + x).wrapping_mul(0x9e37_79b9).wrapping_pow(2) >> 28) as u8;
        let [red, green, blue] = colour(x as i32, y as i32).map(|c| c.saturating_add(grain));
        Rgba([red, green, blue, 255])
    })
}

fn colour(x: i32, y: i32) -> [u8; 3] {
    let in_disc = |cx: i32, cy: i32, radius: i32| (x - cx).pow(2) + (y - cy).pow(2) < radius.pow(2);
    let in_box =
        |left, top, right, bottom| (left..right).contains(&x) && (top..bottom).contains(&y);
    if in_box(130, 320, 170, 400) || in_box(200, 300, 250, 345) {
        [60, 40, 30]
    } else if in_box(100, 270, 280, 400) {
        [240, 235, 220]
    } else if y < 270 && (x - 190).abs() < (y - 180) * 5 / 4 {
        [90, 20, 20]
    } else if in_disc(120, 900, 560) || in_disc(560, 760, 440) {
        [20, 50, 25]
    } else if in_disc(500, 110, 60) {
        [255, 245, 170]
    } else {
        [60 + (y / 12) as u8, 120 + (y / 16) as u8, 230]
    }
}
