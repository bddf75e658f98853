//! The check of a launch's arguments against its kernel.

use std::sync::Arc;

use polyqueue_backends as backends;
use polyqueue_frontend::{ImageKind, Number, Param, ParamKind, Signature, Type};

use super::args::Args;
use super::args::sealed::{Element, Given, Passed};
use super::kernel::Kernel;
use crate::error::{Error, Result};
use crate::memory::{Access, Mode, Region, SignalWords};

/// An argument that has been checked.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Value(&'a [u8]),
    Buffer(&'a Region, Mode),
    Null,
    Local(usize),
    Signals(&'a SignalWords),
}

impl<'a> Argument<'a> {
    #[inline(always)]
    pub fn access(self) -> Option<Access<'a>> {
        match self {
            Self::Buffer(region, mode) => Some((region, mode)),
            _ => None,
        }
    }

    /// The bytes that it points to, if it is a pointer.
    #[inline]
    pub fn length(self) -> Option<usize> {
        match self {
            Self::Value(_) => None,
            Self::Buffer(region, _) => Some(region.len),
            Self::Null => Some(0),
            Self::Local(bytes) => Some(bytes),
            Self::Signals(words) => Some(words.bytes()),
        }
    }

    /// The backend's form.
    #[inline(always)]
    pub fn lower(self) -> backends::Arg<'a> {
        match self {
            Self::Value(bytes) => backends::Arg::Value(bytes),
            Self::Buffer(region, _) => backends::Arg::Buffer(region.place(), region.len),
            Self::Null => backends::Arg::Null,
            Self::Local(bytes) => backends::Arg::Local(bytes),
            Self::Signals(words) => backends::Arg::Signal(words.place(), words.bytes()),
        }
    }
}

/// What a kernel takes, worked out in advance so that a launch has little to do.
pub struct Slots {
    /// Empty for a kernel with no signature.
    slots: Box<[Slot]>,
    /// Whether its own `local` variables fit the device.
    has_room: bool,
}

#[derive(Clone, Copy)]
struct Slot {
    /// Arguments that are sure to fit: of the parameter's own type, and of its lanes'.
    takes: [Key; 2],
    /// The bits that a slice's offset must not have.
    misalignment: u32,
    mode: Mode,
}

/// An argument's kind and type as one number, which for a tuple is known when it is compiled.
#[derive(Clone, Copy, PartialEq)]
struct Key(u64);

impl Key {
    const NONE: Self = Self(0);

    #[inline(always)]
    fn new(kind: ParamKind, size: usize, lane: Option<Number>) -> Self {
        let kind: u64 = match kind {
            ParamKind::Value => 1,
            ParamKind::Buffer { .. } => 2,
            ParamKind::Local => 3,
            ParamKind::Signal => 4,
        };
        let lane: usize = match lane {
            None => 0,
            Some(Number::Integer(bytes)) => bytes,
            Some(Number::Float(bytes)) => 16 + bytes,
        };
        Self((size as u64) << 8 | (lane as u64) << 3 | kind)
    }
}

impl Slots {
    pub fn new(signature: Option<&Signature>, own_local: usize, device_local: usize) -> Self {
        let params = signature.into_iter().flat_map(Signature::declared);
        Self {
            slots: params.map(Slot::new).collect(),
            has_room: own_local <= device_local,
        }
    }
}

impl Slot {
    /// Nothing is known of a native kernel's parameter.
    const UNKNOWN: Self = Self {
        takes: [Key::NONE; 2],
        misalignment: 0,
        mode: Mode::Update,
    };

    fn new(
        Param {
            kind, ty, image, ..
        }: &Param,
    ) -> Self {
        let of_lanes = match (kind, ty.lane) {
            (ParamKind::Value | ParamKind::Signal, _) | (_, None) => Key::NONE,
            (_, Some(Number::Integer(size) | Number::Float(size))) => {
                Key::new(*kind, size, ty.lane)
            }
        };
        Self {
            takes: match image {
                None => [Key::new(*kind, ty.size, ty.lane), of_lanes],
                Some(_) => [Key::NONE; 2],
            },
            misalignment: ty.align.max(1) as u32 - 1,
            mode: match kind {
                ParamKind::Buffer { writes: false } => Mode::Read,
                _ => Mode::Update,
            },
        }
    }
}

/// Checks `args` against the kernel, and gives each to `keep`.
#[inline(always)]
pub fn check<'a>(
    kernel: &Kernel,
    args: &'a impl Args,
    mut keep: impl FnMut(Argument<'a>),
) -> Result<()> {
    let Slots { slots, has_room } = kernel.slots();
    if slots.len() != args.count() {
        check_count(kernel, args.count())?;
    }
    let mut local: usize = 0;
    args.each(
        #[inline(always)]
        |index, Given(passed, element)| {
            if let Passed::Image(region, kind, shape) = passed {
                let slot: &Slot = check_image(kernel, index, kind)?;
                keep(accept(kernel, index, Passed::Buffer(region), slot)?);
                keep(Argument::Value(bytemuck::bytes_of(shape)));
                return Ok(());
            }
            let kind = passed.kind();
            let key = Key::new(kind, element.size, element.lane);
            let slot: &Slot = match slots.get(index) {
                Some(slot) if slot.takes[0] == key || slot.takes[1] == key => slot,
                // A fresh copy, so that only this rare path puts the element in memory.
                _ => check_type(kernel, index, kind, Element { ..element })?,
            };
            let argument = accept(kernel, index, passed, slot)?;
            if let Passed::Local(bytes) = passed {
                local = local.saturating_add(bytes);
            }
            keep(argument);
            Ok(())
        },
    )?;
    match local == 0 && *has_room {
        true => Ok(()),
        false => check_local_memory(kernel, local),
    }
}

// Inlined, the match folds away for each argument.
#[inline(always)]
fn accept<'a>(
    kernel: &Kernel,
    index: usize,
    passed: Passed<'a>,
    slot: &Slot,
) -> Result<Argument<'a>> {
    let context = kernel.context();
    match passed {
        Passed::Value(bytes) => Ok(Argument::Value(bytes)),
        Passed::Image(..) => unreachable!("it is passed as a buffer and a value"),
        Passed::Local(bytes) => Ok(Argument::Local(bytes.max(1))),
        Passed::Buffer(region) if !Arc::ptr_eq(region.context(), context) => {
            Err(foreign(kernel, index))
        }
        Passed::Buffer(region) if region.len == 0 => Ok(Argument::Null),
        Passed::Buffer(region) if region.offset & slot.misalignment as usize != 0 => {
            Err(misaligned(kernel, index, region))
        }
        Passed::Buffer(region) if region.block.terms.is_some() => {
            check_import(kernel, index, region, slot).map(|()| Argument::Buffer(region, slot.mode))
        }
        Passed::Buffer(region) => Ok(Argument::Buffer(region, slot.mode)),
        Passed::Signals(words) if !Arc::ptr_eq(words.context(), context) => {
            Err(foreign(kernel, index))
        }
        Passed::Signals(_) if !context.properties().kernel_signals => {
            let message = "it has no coherent memory, so its kernels cannot see signals";
            let error = Error::unsupported(message).at(context.hardware);
            Err(at_argument(error, kernel, index))
        }
        Passed::Signals(words) => Ok(Argument::Signals(words)),
    }
}

#[inline(never)]
fn check_import(kernel: &Kernel, index: usize, region: &Region, slot: &Slot) -> Result<()> {
    if slot.mode.writes() && region.is_read_only() {
        let error =
            Error::invalid("the buffer is read-only, and the parameter is no pointer to const");
        return Err(at_argument(error, kernel, index));
    }
    match region.is_aligned(slot.misalignment as usize + 1) {
        true => Ok(()),
        false => Err(misaligned(kernel, index, region)),
    }
}

#[cold]
fn check_count(kernel: &Kernel, given: usize) -> Result<()> {
    match kernel
        .signature()
        .map(|signature| signature.declared().count())
    {
        Some(wanted) => Err(Error::invalid(format!(
            "it takes {wanted} arguments, but got {given}"
        ))),
        None => Ok(()),
    }
}

#[cold]
fn check_type(kernel: &Kernel, index: usize, given: ParamKind, element: Element) -> Result<&Slot> {
    let Some(param @ Param { kind, ty, .. }) = param(kernel, index) else {
        return Ok(&Slot::UNKNOWN);
    };
    let fits = match (given, kind) {
        _ if param.image.is_some() => false,
        (ParamKind::Value, ParamKind::Value) => element.fits_value(ty),
        (ParamKind::Buffer { .. }, ParamKind::Buffer { .. }) => element.fits_pointee(ty),
        (ParamKind::Local, ParamKind::Local) => element.fits_pointee(ty),
        (ParamKind::Signal, ParamKind::Signal) => element.size == ty.size,
        _ => false,
    };
    match fits {
        true => Ok(&kernel.slots().slots[index]),
        false => Err(at_argument(
            mismatch(&describe(given, element), param),
            kernel,
            index,
        )),
    }
}

fn check_image(kernel: &Kernel, index: usize, given: ImageKind) -> Result<&Slot> {
    let error = match param(kernel, index) {
        Some(param) if param.image == Some(given) => return Ok(&kernel.slots().slots[index]),
        Some(param) => mismatch(&format!("an {}", given.name()), param),
        None => Error::unsupported("only a portable kernel takes an image"),
    };
    Err(at_argument(error, kernel, index))
}

pub fn check_local_memory(kernel: &Kernel, given: usize) -> Result<()> {
    let local: usize = kernel.driver().local_memory.saturating_add(given);
    let limit: usize = kernel.context().properties().local_memory;
    if local > limit {
        let message = format!("it needs {local} bytes of local memory, but the device has {limit}");
        return Err(Error::invalid(message));
    }
    Ok(())
}

impl Passed<'_> {
    /// The kind of parameter that it is for.
    #[inline(always)]
    fn kind(self) -> ParamKind {
        match self {
            Self::Value(_) => ParamKind::Value,
            Self::Buffer(_) | Self::Image(..) => ParamKind::Buffer { writes: true },
            Self::Local(_) => ParamKind::Local,
            Self::Signals(_) => ParamKind::Signal,
        }
    }
}

impl Element {
    /// Whether its numbers are the parameter's. A `half` and its bits stand for each other.
    fn has_lane_of(&self, ty: &Type) -> bool {
        match (self.lane, ty.lane) {
            (Some(Number::Integer(2)), Some(Number::Float(2)))
            | (Some(Number::Float(2)), Some(Number::Integer(2)))
            | (None, _)
            | (_, None) => true,
            (Some(given), Some(wanted)) => given == wanted,
        }
    }

    fn fits_value(&self, ty: &Type) -> bool {
        self.size == ty.size && self.has_lane_of(ty)
    }

    /// Memory of scalars may be seen as vectors of them, and the other way round.
    fn fits_pointee(&self, ty: &Type) -> bool {
        let lanes_line_up = match (self.lane, ty.lane) {
            (Some(Number::Integer(lane) | Number::Float(lane)), Some(_)) => {
                self.size == lane || ty.size == lane
            }
            _ => false,
        };
        ty.size == 0 || self.has_lane_of(ty) && (self.size == ty.size || lanes_line_up)
    }
}

fn param(kernel: &Kernel, index: usize) -> Option<&Param> {
    kernel.signature()?.declared().nth(index)
}

#[cold]
fn at_argument(error: Error, kernel: &Kernel, index: usize) -> Error {
    match param(kernel, index) {
        Some(param) => error.at(format_args!("argument {index} ({})", param.name)),
        None => error.at(format_args!("argument {index}")),
    }
}

#[cold]
fn foreign(kernel: &Kernel, index: usize) -> Error {
    let error = Error::invalid("it belongs to another `Device` than the kernel");
    at_argument(error, kernel, index)
}

#[cold]
fn misaligned(kernel: &Kernel, index: usize, region: &Region) -> Error {
    let Type { name, align, .. } = &param(kernel, index).expect("it has an alignment").ty;
    let what: String = match region.block.terms {
        Some(_) => "the address of the imported memory".into(),
        None => format!("a slice at byte {}", region.offset),
    };
    let error = Error::invalid(format!(
        "{what} is not aligned for {name}, which needs {align} bytes"
    ));
    at_argument(error, kernel, index)
}

fn describe(given: ParamKind, element: Element) -> String {
    let (name, size) = (element.name, element.size);
    match given {
        ParamKind::Value => format!("{name} ({size} bytes)"),
        ParamKind::Buffer { .. } => format!("a Buffer<{name}> ({size} bytes each)"),
        ParamKind::Local => format!("a Local<{name}> ({size} bytes each)"),
        ParamKind::Signal => format!("a signal of {name}"),
    }
}

fn mismatch(
    given: &str,
    Param {
        kind, ty, image, ..
    }: &Param,
) -> Error {
    let (name, size) = (&ty.name, ty.size);
    let wanted = match kind {
        ParamKind::Value => format!("{name} ({size} bytes)"),
        ParamKind::Buffer { .. } => format!("a buffer of {name} ({size} bytes each)"),
        ParamKind::Local => format!("local memory of {name} ({size} bytes each)"),
        ParamKind::Signal => format!("a signal of {} bits", size * 8),
    };
    let wanted = image.map_or(wanted, |kind| format!("an {}", kind.name()));
    Error::invalid(format!("the kernel wants {wanted}, but got {given}"))
}
