//! Images, which are views of buffers. A parameter of an image type stands for two: a pointer to the
//! first pixel, and the image's [shape](PixelFormat::shape).

/// How an image's pixels are addressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageKind {
    /// `image1d_buffer_t` and `image1d_t`.
    Line,
    /// `image1d_array_t`.
    Lines,
    /// `image2d_t`.
    Plane,
    /// `image2d_array_t`.
    Planes,
    /// `image3d_t`.
    Volume,
}

impl ImageKind {
    /// The type's name in a kernel.
    pub fn name(self) -> &'static str {
        match self {
            Self::Line => "image1d_buffer_t",
            Self::Lines => "image1d_array_t",
            Self::Plane => "image2d_t",
            Self::Planes => "image2d_array_t",
            Self::Volume => "image3d_t",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let all = [
            Self::Line,
            Self::Lines,
            Self::Plane,
            Self::Planes,
            Self::Volume,
        ];
        let name = if name == "image1d_t" {
            Self::Line.name()
        } else {
            name
        };
        all.into_iter().find(|kind| kind.name() == name)
    }

    /// The coordinates that a sampler applies to.
    pub(crate) fn axes(self) -> u8 {
        [1, 1, 2, 2, 3][self as usize]
    }

    /// The coordinates, a layer's included.
    pub(crate) fn rank(self) -> u8 {
        [1, 2, 2, 3, 3][self as usize]
    }
}

/// What a kernel may do with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Read,
    Write,
    ReadWrite,
}

impl Access {
    pub fn name(self) -> &'static str {
        ["read_only", "write_only", "read_write"][self as usize]
    }
}

/// The channels of a pixel, in the order of memory. A missing colour reads as 0, and alpha as 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChannelOrder {
    /// Red.
    R = 0x10b0,
    /// Alpha.
    A = 0x10b1,
    /// Red and green.
    Rg = 0x10b2,
    /// Red and alpha.
    Ra = 0x10b3,
    /// Red, green, blue and alpha.
    Rgba = 0x10b5,
    /// Blue, green, red and alpha.
    Bgra = 0x10b6,
    /// Alpha, red, green and blue.
    Argb = 0x10b7,
    /// Alpha, blue, green and red.
    Abgr = 0x10c3,
    /// One value for all three colours and alpha.
    Intensity = 0x10b8,
    /// One value for all three colours.
    Luminance = 0x10b9,
}

/// How a channel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChannelType {
    /// An `i8` that stands for -1 to 1.
    Snorm8 = 0x10d0,
    /// An `i16` that stands for -1 to 1.
    Snorm16 = 0x10d1,
    /// A `u8` that stands for 0 to 1.
    Unorm8 = 0x10d2,
    /// A `u16` that stands for 0 to 1.
    Unorm16 = 0x10d3,
    /// An `i8`, for `read_imagei` and `write_imagei`.
    I8 = 0x10d7,
    /// An `i16`, likewise.
    I16 = 0x10d8,
    /// An `i32`, likewise.
    I32 = 0x10d9,
    /// A `u8`, for `read_imageui` and `write_imageui`.
    U8 = 0x10da,
    /// A `u16`, likewise.
    U16 = 0x10db,
    /// A `u32`, likewise.
    U32 = 0x10dc,
    /// A `half`.
    F16 = 0x10dd,
    /// An `f32`.
    F32 = 0x10de,
}

/// How an image's pixels are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct PixelFormat {
    /// Which channels a pixel has.
    pub order: ChannelOrder,
    /// How each is stored.
    pub channel: ChannelType,
}

impl PixelFormat {
    /// Any order goes with any type.
    pub const fn new(order: ChannelOrder, channel: ChannelType) -> Self {
        Self { order, channel }
    }

    /// The bytes of a pixel.
    pub fn size(self) -> usize {
        self.stored().len() * self.channel_size()
    }

    fn channel_size(self) -> usize {
        use ChannelType::*;
        match self.channel {
            Snorm8 | Unorm8 | I8 | U8 => 1,
            Snorm16 | Unorm16 | I16 | U16 | F16 => 2,
            I32 | U32 | F32 => 4,
        }
    }

    /// The component that each stored channel holds, with 0 for red and 3 for alpha.
    fn stored(self) -> &'static [usize] {
        use ChannelOrder::*;
        match self.order {
            R | Intensity | Luminance => &[0],
            A => &[3],
            Rg => &[0, 1],
            Ra => &[0, 3],
            Rgba => &[0, 1, 2, 3],
            Bgra => &[2, 1, 0, 3],
            Argb => &[3, 0, 1, 2],
            Abgr => &[3, 2, 1, 0],
        }
    }

    /// The `int8` that describes an image to a kernel. Pitches are in pixels.
    ///
    /// | lanes | hold |
    /// |---|---|
    /// | 0 to 2 | the size along each coordinate, with 1 for unused ones |
    /// | 3, 4 | the pitch of a row, and of a plane |
    /// | 5, 6 | the order and the type, by OpenCL's numbers |
    /// | 7 | octal digits, from the lowest: four for the channel that each component is read from (4 for zero, 5 for one), four for the component that each channel holds, the number of channels, and the bytes of one |
    #[doc(hidden)]
    pub fn shape(self, [width, height, depth]: [i32; 3], [row, plane]: [i32; 2]) -> [i32; 8] {
        let stored = self.stored();
        let mut digits = [4, 4, 4, 5, 0, 0, 0, 0, stored.len(), self.channel_size()];
        for (channel, &component) in stored.iter().enumerate() {
            (digits[component], digits[4 + channel]) = (channel, component);
        }
        match self.order {
            ChannelOrder::Intensity => digits[..4].fill(0),
            ChannelOrder::Luminance => digits[..3].fill(0),
            _ => {}
        }
        let digits = digits
            .iter()
            .rfold(0, |all, &digit| all << 3 | digit as i32);
        let (order, channel) = (self.order as i32, self.channel as i32);
        [width, height, depth, row, plane, order, channel, digits]
    }
}
