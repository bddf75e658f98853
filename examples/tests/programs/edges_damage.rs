//! A picture that was cut short is refused wherever the cut is, and a whole one is not.

use std::io::Cursor;

use image::{DynamicImage, ImageFormat};
use jpeg_encoder::{ColorType, Encoder};

use crate::edges::{assert_edges_of, blocks};
use crate::program::Folder;

const END_MARKER: &[u8] = b"\xff\xd9";

/// It starts with a comment that holds an end marker, as a thumbnail does.
fn jpeg(colour: ColorType, adjust: impl Fn(&mut Encoder<&mut Vec<u8>>)) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, 80);
    adjust(&mut encoder);
    encoder.encode(&blocks(40, 24), 40, 24, colour).unwrap();
    [&file[..2], b"\xff\xfe\0\x04", END_MARKER, &file[2..]].concat()
}

fn jpegs() -> [Vec<u8>; 5] {
    [
        jpeg(ColorType::Rgba, |_| {}),
        jpeg(ColorType::Luma, |_| {}),
        jpeg(ColorType::Cmyk, |_| {}),
        jpeg(ColorType::Rgba, |encoder| encoder.set_progressive(true)),
        jpeg(ColorType::Rgba, |encoder| encoder.set_restart_interval(1)),
    ]
}

/// Runs `edges` on these files, each of which is named by its index.
fn run(folder: &Folder, files: &[Vec<u8>]) -> crate::program::Outcome {
    let names: Vec<String> = (0..files.len()).map(|index| index.to_string()).collect();
    for (name, bytes) in names.iter().zip(files) {
        folder.write(name, bytes);
    }
    folder.run(
        "edges",
        &names.iter().map(String::as_str).collect::<Vec<_>>(),
    )
}

#[track_caller]
fn assert_all_refused(files: &[Vec<u8>]) {
    let count = files.len();
    let outcome = run(&Folder::new(), files);
    outcome
        .exits_with(1)
        .complains(&format!("{count} of {count} images failed"));
    for index in 0..count {
        outcome.complains(&format!("{index}: damaged image"));
    }
}

#[test]
fn a_jpeg_is_refused_wherever_it_was_cut() {
    for file in jpegs() {
        let cuts = (3..file.len() - END_MARKER.len()).map(|len| file[..len].to_vec());
        assert_all_refused(&cuts.collect::<Vec<_>>());
    }
}

/// Not a progressive one, which may end after any amount of detail.
#[test]
fn a_jpeg_is_refused_if_it_was_cut_and_given_an_end_marker() {
    let closed = |file: Vec<u8>| [&file[..file.len() - 40], END_MARKER].concat();
    let [colour, grey, cmyk, _progressive, restarting] = jpegs();
    assert_all_refused(&[colour, grey, cmyk, restarting].map(closed));
}

#[test]
fn a_png_is_refused_wherever_its_pixels_were_cut() {
    /// The checksums of the pixels and of their chunk, and the chunk that ends the file.
    const AFTER_PIXELS: usize = 4 + 4 + 12;
    let mut file = Vec::new();
    let picture = DynamicImage::from(blocks(12, 10));
    picture
        .write_to(Cursor::new(&mut file), ImageFormat::Png)
        .unwrap();
    let cuts = (8..file.len() - AFTER_PIXELS).map(|len| file[..len].to_vec());
    assert_all_refused(&cuts.collect::<Vec<_>>());
}

#[test]
fn a_whole_jpeg_is_read_despite_stray_bytes() {
    let (mut files, mut pictures) = (Vec::new(), Vec::new());
    for file in jpegs() {
        // Nowhere, between two headers, before the end marker, and after it.
        for (at, count) in [(0, 0), (8, 9), (file.len() - 2, 9), (file.len(), 9)] {
            files.push([&file[..at], &vec![7; count], &file[at..]].concat());
            pictures.push(image::load_from_memory(&file).unwrap().to_rgba8());
        }
    }
    let folder = Folder::new();
    run(&folder, &files).exits_with(0);
    for (index, picture) in pictures.iter().enumerate() {
        assert_edges_of(picture, &folder, &format!("edges-out/{index}-edges.png"));
    }
}
