//! Buffers seen as images, and the samplers that read them.

use std::fmt;

use bytemuck::{Pod, Zeroable};
use polyqueue_frontend::{ImageKind, PixelFormat};

use super::buffer::Buffer;
use crate::error::{Error, Result};
use crate::program::args::Arg;
use crate::program::args::sealed::{self, Element, Given, Passed};

/// A buffer seen as an image, for a kernel's parameter of an image type. It is ordered as its buffer
/// is, and its pixels are uploaded and downloaded through that.
///
/// ```no_run
/// use polyqueue::{ChannelOrder, ChannelType, Device, Image, PixelFormat};
///
/// let pixels = Device::open_default()?.queue()?.zeros::<[u8; 4]>(640 * 480)?;
/// let format = PixelFormat::new(ChannelOrder::Rgba, ChannelType::Unorm8);
/// let image = Image::new_2d(&pixels, format, [640, 480])?;
/// # Ok::<(), polyqueue::Error>(())
/// ```
///
/// # Errors
/// Each constructor gives `InvalidArgument` if the buffer is too short or does not start at a
/// multiple of a pixel's size, or if a size or pitch is 0 or above `i32::MAX`.
#[derive(Clone)]
pub struct Image {
    bytes: Buffer<u8>,
    kind: ImageKind,
    format: PixelFormat,
    shape: [i32; 8],
}

impl Image {
    /// An `image1d_buffer_t` or `image1d_t`.
    pub fn new_1d<T: Pod>(buffer: &Buffer<T>, format: PixelFormat, width: usize) -> Result<Self> {
        Self::packed(buffer.cast()?, ImageKind::Line, format, [width, 1, 1])
    }

    /// An `image1d_array_t` of this width and number of layers.
    pub fn new_1d_array<T: Pod>(
        buffer: &Buffer<T>,
        format: PixelFormat,
        [width, layers]: [usize; 2],
    ) -> Result<Self> {
        Self::packed(buffer.cast()?, ImageKind::Lines, format, [width, layers, 1])
    }

    /// An `image2d_t` of this width and height.
    pub fn new_2d<T: Pod>(
        buffer: &Buffer<T>,
        format: PixelFormat,
        [width, height]: [usize; 2],
    ) -> Result<Self> {
        Self::packed(buffer.cast()?, ImageKind::Plane, format, [width, height, 1])
    }

    /// An `image2d_array_t` of this width, height and number of layers.
    pub fn new_2d_array<T: Pod>(
        buffer: &Buffer<T>,
        format: PixelFormat,
        size: [usize; 3],
    ) -> Result<Self> {
        Self::packed(buffer.cast()?, ImageKind::Planes, format, size)
    }

    /// An `image3d_t` of this width, height and depth.
    pub fn new_3d<T: Pod>(
        buffer: &Buffer<T>,
        format: PixelFormat,
        size: [usize; 3],
    ) -> Result<Self> {
        Self::packed(buffer.cast()?, ImageKind::Volume, format, size)
    }

    /// The same image with this many pixels from the start of one row to the next, and of one plane
    /// to the next. An image of one plane ignores the second.
    ///
    /// # Errors
    /// As for the constructors, and if rows or planes would overlap.
    pub fn with_pitches(self, row: usize, plane: usize) -> Result<Self> {
        let size = self.size();
        Self::new(self.bytes, self.kind, self.format, size, [row, plane])
    }

    /// The pixels along each coordinate, with 1 for unused ones.
    pub fn size(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.shape[axis] as usize)
    }

    /// How its pixels are stored.
    pub fn format(&self) -> PixelFormat {
        self.format
    }

    /// The memory that it views.
    pub fn buffer(&self) -> &Buffer<u8> {
        &self.bytes
    }

    fn packed(
        bytes: Buffer<u8>,
        kind: ImageKind,
        format: PixelFormat,
        size: [usize; 3],
    ) -> Result<Self> {
        Self::new(
            bytes,
            kind,
            format,
            size,
            [size[0], size[0].saturating_mul(size[1])],
        )
    }

    fn new(
        bytes: Buffer<u8>,
        kind: ImageKind,
        format: PixelFormat,
        size @ [width, height, depth]: [usize; 3],
        [row, plane]: [usize; 2],
    ) -> Result<Self> {
        let refuse = |problem: String| {
            Err(Error::invalid(format!(
                "an image of {size:?} pixels {problem}"
            )))
        };
        let plane = if depth == 1 { 1 } else { plane };
        let numbers = [width, height, depth, row, plane];
        if numbers
            .iter()
            .any(|number| !(1..=i32::MAX as usize).contains(number))
        {
            return refuse(format!("needs sizes and pitches from 1 to {}", i32::MAX));
        }
        let [width, height, depth, row, plane] = numbers.map(|number| number as u128);
        let in_plane = (height - 1) * row + width;
        let needed = ((depth - 1) * plane + in_plane) * format.size() as u128;
        let (len, offset, pixel) = (bytes.len(), bytes.region.offset, format.size());
        if row < width || depth > 1 && plane < in_plane {
            return refuse("has pitches that make its rows or planes overlap".into());
        } else if needed > len as u128 {
            return refuse(format!("needs {needed} bytes, but its buffer has {len}"));
        } else if !bytes.region.is_aligned(pixel) {
            return refuse(format!(
                "of {pixel} bytes each cannot start at byte {offset}"
            ));
        }
        let shape = format.shape(size.map(|n| n as i32), [row, plane].map(|n| n as i32));
        Ok(Self {
            bytes,
            kind,
            format,
            shape,
        })
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, size, format) = (self.kind.name(), self.size(), self.format);
        write!(
            f,
            "Image({kind} of {size:?}, {format:?}, in {:?})",
            self.bytes
        )
    }
}

macro_rules! image_arguments {
    ($($type:ty),*) => {$(
        impl Arg for $type {}
        impl sealed::Arg for $type {
            fn given(&self) -> Given<'_> {
                let passed = Passed::Image(&self.bytes.region, self.kind, &self.shape);
                Given(passed, Element::of::<Image>())
            }

            fn parts(&self) -> usize {
                2
            }
        }
    )*};
}

image_arguments!(Image, &Image);

/// An argument for a `sampler_t` parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Sampler(u32);

// SAFETY: it is a `u32`, and a kernel stays within its image whatever the value.
unsafe impl Zeroable for Sampler {}
// SAFETY: as above.
unsafe impl Pod for Sampler {}

/// What a [`Sampler`] gives outside an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Addressing {
    /// The nearest pixel of the edge.
    ClampToEdge = 2,
    /// Zeros, with an alpha of 1 if the image has none.
    Clamp = 4,
    /// The image again. It needs normalised coordinates.
    Repeat = 6,
    /// The image again, mirrored every other time. It needs normalised coordinates.
    MirroredRepeat = 8,
}

/// What a [`Sampler`] gives between the centres of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Filter {
    /// The pixel that holds the point.
    Nearest = 0x10,
    /// The weighted mean of the pixels around it.
    Linear = 0x20,
}

impl Sampler {
    /// One whose coordinates count pixels.
    pub const fn new(addressing: Addressing, filter: Filter) -> Self {
        Self(addressing as u32 | filter as u32)
    }

    /// The same, with coordinates that run from 0 to 1 across the image.
    #[must_use]
    pub const fn normalized(self) -> Self {
        Self(self.0 | 1)
    }
}
