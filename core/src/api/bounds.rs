//! A user's range of elements, checked against what it is a part of.

use std::ops::{Bound, Range, RangeBounds};

use crate::error::{Error, Result};

/// `range` with both ends spelt out, if it lies within `len` elements. `whole` names those.
pub fn within(range: impl RangeBounds<usize>, len: usize, whole: &str) -> Result<Range<usize>> {
    let start: u128 = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&start) => start as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end: u128 = match range.end_bound() {
        Bound::Included(&end) => end as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    if start > end || end > len as u128 {
        return Err(Error::invalid(format!(
            "the slice {start}..{end} does not lie within {whole} of {len} elements"
        )));
    }
    Ok(start as usize..end as usize)
}
