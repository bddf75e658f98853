//! The buffer that expressions read: for each work-item a row, with some numbers of every type.

use fastrand::Rng;

use crate::types::{LANES, Lane, Ty};
use crate::values;

pub const ROWS: usize = 128;
const PER_LANE: usize = 32;
const LANE_BYTES: usize = 8 * PER_LANE;
pub const ROW_BYTES: usize = LANE_BYTES * LANES.len();

fn start_of(lane: Lane) -> usize {
    LANE_BYTES * (lane as usize - Lane::Char as usize)
}

pub fn draw(rng: &mut Rng) -> Vec<u8> {
    let mut bytes = Vec::new();
    for lane in (0..ROWS).flat_map(|_| LANES) {
        for _ in 0..PER_LANE {
            bytes.extend(&values::draw(rng, lane).to_le_bytes()[..lane.size()]);
        }
        bytes.resize(bytes.len().next_multiple_of(LANE_BYTES), 0);
    }
    bytes
}

/// The bits of each lane of the value at the start of `bytes`.
pub fn lanes(bytes: &[u8], ty: Ty) -> impl Iterator<Item = u64> {
    let little_endian = |lane: &[u8]| {
        lane.iter()
            .rfold(0, |high, &low| high << 8 | u64::from(low))
    };
    bytes
        .chunks(ty.lane.size())
        .take(ty.width)
        .map(little_endian)
}

/// A variable that is read from the work-item's row.
pub struct Input {
    pub name: String,
    pub ty: Ty,
    offset: usize,
}

impl Input {
    pub fn new(rng: &mut Rng, name: String, ty: Ty) -> Self {
        let offset = start_of(ty.lane) + ty.lane.size() * rng.usize(..=PER_LANE - ty.width);
        Self { name, ty, offset }
    }

    /// The statement that reads it from `row`, a pointer to bytes.
    pub fn declaration(&self) -> String {
        let Self { name, ty, offset } = self;
        let pointer = format!("(global const {} *)(row + {offset})", ty.lane);
        match ty.is_vector() {
            true => format!("{ty} {name} = vload{}(0, {pointer});", ty.width),
            false => format!("{ty} {name} = *{pointer};"),
        }
    }

    pub fn bytes<'a>(&self, buffer: &'a [u8], row: usize) -> &'a [u8] {
        &buffer[row * ROW_BYTES + self.offset..]
    }
}
