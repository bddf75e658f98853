//! The record in which a kernel leaves its fault, and the message that is made of it.

use std::collections::HashMap;
use std::sync::Arc;

use crate::source::{Files, Pos};

/// The size of a queue's record, which starts as zeros. Its first word stops the queue's kernels.
pub const RECORD_BYTES: usize = 256;
/// What tells of a fault. On a device without signals, it is the start of the record.
pub type Report = [u64; 8];
/// From here to its end, a record stays zero. A read that is refused goes there instead.
pub(super) const ZEROS: u64 = 128;
/// A fault's code has the site, that of the library's caller, and the object.
pub(super) const SITE_BITS: u32 = 22;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Action {
    /// Of so many bytes.
    Read(u64),
    Write(u64),
    Lane,
    Barrier,
    /// Of a function of the library.
    Call,
}

/// What the numbers in a report stand for, in one program.
pub struct Legend {
    files: Arc<Files>,
    /// Site 0 is none.
    sites: Vec<(Pos, Action)>,
    numbers: HashMap<(Pos, Action), u32>,
    /// Each with the size of its elements. Object 0 is what a null pointer points to.
    objects: Vec<(String, u64)>,
    names: HashMap<(String, u64), u32>,
}

/// A fault in words.
pub struct Fault {
    /// What the kernel did, such as ``wrote outside `out` ``.
    pub deed: String,
    /// The place, the index and the work-item, and then the line of source.
    pub details: String,
}

/// The tag of the launch that had a fault, if any had.
pub fn faulty_launch(report: &Report) -> Option<u64> {
    (report[2] != 0).then_some(report[1])
}

impl Legend {
    pub(super) fn new(files: &Arc<Files>) -> Self {
        Self {
            files: files.clone(),
            sites: vec![(Pos::default(), Action::Call)],
            numbers: HashMap::new(),
            objects: vec![(String::new(), 1)],
            names: HashMap::new(),
        }
    }

    pub(super) fn site(&mut self, pos: Pos, action: Action) -> u32 {
        *self.numbers.entry((pos, action)).or_insert_with(|| {
            self.sites.push((pos, action));
            self.sites.len() as u32 - 1
        })
    }

    pub(super) fn object(&mut self, name: &str, element: u64) -> u32 {
        let name: String = match name {
            "" => "a literal".into(),
            _ => format!("`{name}`"),
        };
        *self
            .names
            .entry((name, element.max(1)))
            .or_insert_with_key(|object| {
                self.objects.push(object.clone());
                self.objects.len() as u32 - 1
            })
    }

    /// Only for a report of a fault in one of this program's kernels.
    pub fn explain(&self, report: &Report) -> Fault {
        let [_, _, code, offset, size, x, y, z] = *report;
        let field = |index: u32| (code >> (index * SITE_BITS)) as usize % (1 << SITE_BITS);
        let ((own, action), caller) = (self.sites[field(0)], field(1));
        let pos: Pos = if caller == 0 {
            own
        } else {
            self.sites[caller].0
        };
        let (object, element) = &self.objects[field(2)];
        let (deed, index) = match action {
            Action::Read(bytes) => access("read", object, *element, bytes, offset, size),
            Action::Write(bytes) => access("wrote", object, *element, bytes, offset, size),
            Action::Lane => (
                "used a lane outside a vector".into(),
                format!("lane {} of {size}", offset as i64),
            ),
            Action::Barrier | Action::Call => (
                "reached a barrier with only part of a group".into(),
                "this barrier was reached".into(),
            ),
        };
        let comma: &str = if action == Action::Barrier { "" } else { "," };
        let message = format!("{index}{comma} by work-item ({x}, {y}, {z})");
        let details: String = self.files.quote(pos, &message);
        Fault { deed, details }
    }
}

fn access(
    verb: &str,
    object: &str,
    element: u64,
    bytes: u64,
    offset: u64,
    size: u64,
) -> (String, String) {
    if object.is_empty() {
        let index = format!("byte {}", offset as i64);
        return (format!("{verb} through a null pointer"), index);
    }
    if offset.checked_add(bytes).is_some_and(|end| end <= size) {
        let index = format!("{bytes} bytes at byte {offset}");
        return (format!("{verb} at a misaligned address in {object}"), index);
    }
    // Of an access that starts inside, it is the first element that is not.
    let outside = if offset < size { size } else { offset } as i64;
    let (index, length) = (outside.div_euclid(element as i64), size / element);
    (
        format!("{verb} outside {object}"),
        format!("element {index} of {length}"),
    )
}
