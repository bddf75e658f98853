use std::fs::{self, File};

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, GrayImage, ImageEncoder, ImageFormat, Rgba, RgbaImage, imageops};

use crate::edges_reference;
use crate::program::Folder;

/// Coloured blocks with grain, so that every stage and the threshold matter.
pub fn blocks(width: u32, height: u32) -> RgbaImage {
    let hash = |x: u32, y: u32| {
        (x + y * 1021 + width)
            .wrapping_mul(0x9e37_79b9)
            .wrapping_pow(3)
    };
    RgbaImage::from_fn(width, height, |x, y| {
        let grain = (hash(x, y) >> 27) as u8;
        let [red, green, blue, _] = hash(x / 7, y / 5).to_be_bytes();
        Rgba([red ^ grain, green ^ grain, blue ^ grain, 255])
    })
}

fn save_png(folder: &Folder, name: &str, picture: impl Into<DynamicImage>) {
    let path = folder.path(name);
    (picture.into().save_with_format(path, ImageFormat::Png)).unwrap();
}

fn result(folder: &Folder, name: &str) -> GrayImage {
    image::open(folder.path(name)).unwrap().into_luma8()
}

#[track_caller]
pub fn assert_edges_of(picture: &RgbaImage, folder: &Folder, name: &str) {
    let matches = result(folder, name) == edges_reference::edges(picture);
    assert!(matches, "{name} differs from the reference");
}

#[test]
fn every_size_matches_plain_rust() {
    let sizes = [
        (1, 1),
        (1, 23),
        (31, 1),
        (2, 2),
        (3, 9),
        (128, 128),
        (257, 131),
    ];
    let folder = Folder::new();
    let names = sizes.map(|(width, height)| {
        let name = format!("{width}x{height}.png");
        save_png(&folder, &name, blocks(width, height));
        name
    });
    let outcome = folder.run("edges", &names.each_ref().map(String::as_str));
    outcome.exits_with(0).prints("[7/7]");
    for (width, height) in sizes {
        let name = format!("edges-out/{width}x{height}-edges.png");
        assert_edges_of(&blocks(width, height), &folder, &name);
    }
}

#[test]
fn with_no_argument_it_draws_its_own_input() {
    let folder = Folder::new();
    let outcome = folder.run("edges", &[]);
    outcome.exits_with(0).prints("device: ");
    for stage in "upload grey blur sobel histogram pick threshold download write".split(' ') {
        outcome.prints(&format!("\n  {stage} "));
    }
    let edges = result(&folder, "edges-out/sample-edges.png");
    let (sun_rim, sun_centre, sky) = ((440, 110), (500, 110), (300, 60));
    assert_eq!(
        [sun_rim, sun_centre, sky].map(|at| edges[at][0]),
        [255, 0, 0]
    );
}

#[test]
fn a_flat_picture_has_no_edges() {
    let folder = Folder::new();
    save_png(
        &folder,
        "flat.png",
        GrayImage::from_pixel(9, 7, [200].into()),
    );
    folder.run("edges", &["flat.png"]).exits_with(0);
    let edges = result(&folder, "edges-out/flat-edges.png");
    assert_eq!(edges, GrayImage::new(9, 7));
}

#[test]
fn deep_grey_and_transparent_pictures_are_understood() {
    let folder = Folder::new();
    let colour = blocks(40, 30);
    let grey = DynamicImage::from(imageops::grayscale(&colour));
    let stencil = RgbaImage::from_fn(40, 30, |x, y| Rgba([255, 255, 255, colour[(x, y)][0]]));
    save_png(
        &folder,
        "a.png",
        DynamicImage::from(colour.clone()).to_rgb16(),
    );
    save_png(&folder, "b.png", grey.to_luma16());
    save_png(&folder, "c.png", stencil.clone());
    let outcome = folder.run("edges", &["a.png", "b.png", "c.png", "--out", "."]);
    outcome.exits_with(0);
    assert_edges_of(&colour, &folder, "a-edges.png");
    assert_edges_of(&grey.to_rgba8(), &folder, "b-edges.png");
    assert_edges_of(&stencil, &folder, "c-edges.png");
    assert!(result(&folder, "c-edges.png").contains(&255));
}

#[test]
fn a_photograph_is_turned_as_its_exif_says() {
    const TURN_RIGHT: &[u8] = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let folder = Folder::new();
    let mut encoder = JpegEncoder::new(File::create(folder.path("IMG.JPG")).unwrap());
    encoder.set_exif_metadata(TURN_RIGHT.to_vec()).unwrap();
    let picture = DynamicImage::from(blocks(48, 20)).to_rgb8();
    picture.write_with_encoder(encoder).unwrap();
    folder.run("edges", &["IMG.JPG"]).exits_with(0);
    let stored = image::open(folder.path("IMG.JPG")).unwrap();
    let upright = stored.rotate90().to_rgba8();
    assert_edges_of(&upright, &folder, "edges-out/IMG-edges.png");
}

#[test]
fn bad_files_are_named_and_the_others_processed() {
    let folder = Folder::new();
    save_png(&folder, "misnamed ü.jpg", blocks(30, 20));
    let png = fs::read(folder.path("misnamed ü.jpg")).unwrap();
    folder.write("cut.png", &png[..png.len() / 2]);
    let mut jpeg = Vec::new();
    let mut encoder = JpegEncoder::new(&mut jpeg);
    encoder
        .set_exif_metadata(b"thumbnail \xff\xd9".to_vec())
        .unwrap();
    imageops::grayscale(&blocks(60, 60))
        .write_with_encoder(encoder)
        .unwrap();
    folder.write("cut.jpg", &jpeg[..jpeg.len() - 200]);
    folder.write("empty.png", "");
    folder.write("album/notes.txt", "no picture");
    let bad = [
        ("missing.png", ""),
        ("cut.png", "damaged image"),
        ("cut.jpg", "damaged image"),
        ("empty.png", "not a PNG or JPEG image"),
        ("album/notes.txt", "not a PNG or JPEG image"),
        ("album", "is a folder"),
    ];
    let args = [&bad.map(|(name, _)| name)[..], &["misnamed ü.jpg"]].concat();
    let outcome = folder.run("edges", &args);
    outcome.exits_with(1).complains("6 of 7 images failed");
    for (name, reason) in bad {
        outcome.complains(&format!("{name}: {reason}"));
    }
    assert_edges_of(&blocks(30, 20), &folder, "edges-out/misnamed ü-edges.png");
    assert_eq!(fs::read_dir(folder.path("edges-out")).unwrap().count(), 1);
}

#[test]
fn inputs_with_one_stem_get_a_result_each() {
    let folder = Folder::new();
    let inputs = ["a/cat.png", "b/cat.png", "Cat.jpeg"];
    for (width, input) in (20..).zip(inputs) {
        save_png(&folder, input, blocks(width, 12));
    }
    folder.run("edges", &inputs).exits_with(0);
    for (width, name) in (20..).zip(["cat-edges", "cat-edges-2", "Cat-edges-3"]) {
        let name = format!("edges-out/{name}.png");
        assert_edges_of(&blocks(width, 12), &folder, &name);
    }
}

#[test]
fn an_input_is_never_overwritten() {
    let folder = Folder::new();
    save_png(&folder, "a.png", blocks(20, 12));
    save_png(&folder, "out/a-edges.png", blocks(21, 12));
    fs::hard_link(folder.path("a.png"), folder.path("out/a-edges-2.png")).unwrap();
    let inputs = ["a.png", "out/../out/a-edges.png"];
    let contents = || inputs.map(|name| fs::read(folder.path(name)).unwrap());
    let before = contents();
    let outcome = folder.run("edges", &[inputs[0], inputs[1], "--out", "out"]);
    outcome.exits_with(0);
    assert!(contents() == before);
    assert_edges_of(&blocks(20, 12), &folder, "out/a-edges-2.png");
}

#[test]
fn an_unwritable_folder_is_named() {
    let folder = Folder::new();
    folder.write("file", "");
    let outcome = folder.run("edges", &["--out", "file/out"]);
    outcome.exits_with(1).complains("folder file/out");
}

#[test]
fn misuse_is_explained() {
    let folder = Folder::new();
    let outcome = folder.run("edges", &["--output"]);
    outcome.exits_with(2).complains("--out");
    let outcome = folder.run_with("edges", &[], &[("POLYQUEUE_BACKEND", "metal")]);
    outcome.exits_with(1).complains("POLYQUEUE_BACKEND");
}
