//! Reading pictures.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use image::codecs::png::PngDecoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, RgbImage, RgbaImage};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::pipeline::MAX_PIXELS;

/// Reads a PNG or JPEG file, whatever its extension, and turns it the way that viewers show it.
pub fn read(path: &Path) -> Result<RgbaImage> {
    ensure!(!path.is_dir(), "is a folder; name the pictures in it");
    let bytes = fs::read(path)?;
    let (mut picture, orientation) = match image::guess_format(&bytes) {
        Ok(ImageFormat::Png) => png(&bytes)?,
        Ok(ImageFormat::Jpeg) => jpeg(&bytes)?,
        _ => bail!("not a PNG or JPEG image"),
    };
    picture.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
    Ok(picture.into_rgba8())
}

fn check_size((width, height): (u32, u32)) -> Result<()> {
    ensure!(
        u64::from(width) * u64::from(height) <= MAX_PIXELS,
        "{width} x {height} is more than the limit of {MAX_PIXELS} pixels"
    );
    Ok(())
}

fn png(bytes: &[u8]) -> Result<(DynamicImage, Option<Orientation>)> {
    let mut decoder = PngDecoder::with_limits(Cursor::new(bytes), image::Limits::default())
        .context("damaged image")?;
    check_size(decoder.dimensions())?;
    let orientation = decoder.orientation().ok();
    let picture = DynamicImage::from_decoder(decoder).context("damaged image")?;
    Ok((picture, orientation))
}

/// Not through `image`, which fills what is missing from a file with grey.
fn jpeg(bytes: &[u8]) -> Result<(DynamicImage, Option<Orientation>)> {
    let options = DecoderOptions::default()
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    // Cameras write untidy headers, so only the pixels are read strictly.
    let mut decoder =
        JpegDecoder::new_with_options(Cursor::new(bytes), options.set_strict_mode(false));
    decoder.decode_headers().context("damaged image")?;
    let info = decoder.info().context("damaged image")?;
    let (width, height) = (info.width.into(), info.height.into());
    check_size((width, height))?;
    decoder.set_options(options.set_strict_mode(true));
    let pixels = decoder.decode().context("damaged image")?;
    let picture = RgbImage::from_raw(width, height, pixels).context("damaged image")?;
    let orientation = decoder
        .exif()
        .and_then(|exif| Orientation::from_exif_chunk(exif));
    Ok((picture.into(), orientation))
}
