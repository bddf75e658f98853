//! Kernel arguments, and their check against a signature.

use std::any::{TypeId, type_name};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use polyqueue_frontend::{Number, Param, ParamKind, Type};
use sealed::{Element, Given, Passed};

use crate::engine::launch::ArgumentRef;
use crate::memory::access::Mode;
use crate::{Buffer, Error, Kernel, Pod, Result, Signal, Signals, Word};

/// What can be passed to a kernel: a value, a buffer, [`Local`] memory, or signals.
///
/// Count, kind and size are checked against the signature before anything runs. So are primitive
/// types: an `i32` is no `float`, and a `Buffer<i32>` no `float *`. Signedness is not checked, and a
/// `Buffer<f32>` passes for a `float4 *` if it is aligned for one.
pub trait Arg: Send + Sync + sealed::Arg {}

/// A kernel's arguments: a tuple of 0 to 24, or a slice for a list made at run time.
pub trait Args: sealed::Args {}

/// `len` elements of work-group memory, for a `local` pointer parameter.
#[derive(Clone)]
pub struct Local<T> {
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Local<T> {
    /// Room for `len` elements in each work-group.
    pub fn new(len: usize) -> Self {
        let element = PhantomData;
        Self { len, element }
    }
}

impl<T> fmt::Debug for Local<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Local([{}; {}])", type_name::<T>(), self.len)
    }
}

mod sealed {
    use crate::Result;
    use crate::memory::allocation::Region;
    use crate::signal::SignalWords;

    pub trait Arg {
        fn given(&self) -> Given<'_>;
    }

    pub trait Args {
        fn count(&self) -> usize;
        fn each<'a>(&'a self, visit: impl FnMut(usize, Given<'a>) -> Result<()>) -> Result<()>;
    }

    pub struct Given<'a>(pub(super) Passed<'a>, pub(super) Element);

    pub(super) enum Passed<'a> {
        Value(&'a [u8]),
        Buffer(&'a Region),
        Local(usize),
        Signals(&'a SignalWords),
    }

    /// The Rust type of a value, or of the elements behind a pointer.
    pub(super) struct Element {
        pub name: &'static str,
        pub size: usize,
        /// For a primitive, or an array that could stand for a vector.
        pub lane: Option<polyqueue_frontend::Number>,
    }
}

macro_rules! arguments {
    ($(<$T:ident: $bound:path> $type:ty => |$this:ident| $passed:expr;)*) => {$(
        impl<$T: $bound + Send + Sync> Arg for $type {}
        impl<$T: $bound + Send + Sync> sealed::Arg for $type {
            #[inline]
            fn given(&self) -> Given<'_> {
                let $this = self;
                Given($passed, Element::of::<$T>())
            }
        }
    )*};
}

arguments! {
    <T: Pod> T => |value| Passed::Value(bytemuck::bytes_of(value));
    <T: Pod> Buffer<T> => |buffer| Passed::Buffer(&buffer.region);
    <T: Pod> &Buffer<T> => |buffer| Passed::Buffer(&buffer.region);
    <T: Pod> Local<T> => |local| Passed::Local(local.len.saturating_mul(size_of::<T>()));
    <W: Word> Signal<W> => |signal| Passed::Signals(&signal.words);
    <W: Word> &Signal<W> => |signal| Passed::Signals(&signal.words);
    <W: Word> Signals<W> => |signals| Passed::Signals(&signals.words);
    <W: Word> &Signals<W> => |signals| Passed::Signals(&signals.words);
}

impl Args for &[&dyn Arg] {}
impl sealed::Args for &[&dyn Arg] {
    fn count(&self) -> usize {
        self.len()
    }

    fn each<'a>(&'a self, mut visit: impl FnMut(usize, Given<'a>) -> Result<()>) -> Result<()> {
        (self.iter().enumerate()).try_for_each(|(index, arg)| visit(index, arg.given()))
    }
}

macro_rules! tuples {
    (@one $($name:ident)*) => {
        impl<$($name: Arg),*> Args for ($($name,)*) {}
        impl<$($name: Arg),*> sealed::Args for ($($name,)*) {
            fn count(&self) -> usize {
                <[&str]>::len(&[$(stringify!($name)),*])
            }

            #[allow(non_snake_case, unused)]
            #[inline(always)]
            fn each<'a>(&'a self, mut visit: impl FnMut(usize, Given<'a>) -> Result<()>) -> Result<()> {
                let (($($name,)*), mut index) = (self, 0);
                $(visit(index, $name.given())?; index += 1;)*
                Ok(())
            }
        }
    };
    () => { tuples!(@one); };
    ($first:ident $($rest:ident)*) => { tuples!(@one $first $($rest)*); tuples!($($rest)*); };
}

tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X);

impl Element {
    #[inline]
    fn of<T: 'static>() -> Self {
        fn is<T: 'static, L: 'static>() -> bool {
            let id = TypeId::of::<T>();
            match size_of::<T>() / size_of::<L>() {
                1 => id == TypeId::of::<L>(),
                2 => id == TypeId::of::<[L; 2]>(),
                3 => id == TypeId::of::<[L; 3]>(),
                4 => id == TypeId::of::<[L; 4]>(),
                8 => id == TypeId::of::<[L; 8]>(),
                16 => id == TypeId::of::<[L; 16]>(),
                _ => false,
            }
        }
        macro_rules! lane {
            ($($class:ident: $($lane:ty)*;)*) => {
                $($(if is::<T, $lane>() { Some(Number::$class(size_of::<$lane>())) } else)*)* { None }
            };
        }
        Self {
            name: type_name::<T>(),
            size: size_of::<T>(),
            lane: lane!(Float: f32 f64; Integer: u32 i32 u8 i8 u16 i16 u64 i64 usize isize;),
        }
    }

    /// Whether its numbers are the parameter's. Rust has no `half`, so `u16` stands for one.
    #[inline]
    fn has_lane_of(&self, ty: &Type) -> bool {
        match (self.lane, ty.lane) {
            (Some(Number::Integer(2)), Some(Number::Float(2))) | (None, _) | (_, None) => true,
            (Some(given), Some(wanted)) => given == wanted,
        }
    }

    #[inline]
    fn fits_value(&self, ty: &Type) -> bool {
        self.size == ty.size && self.has_lane_of(ty)
    }

    /// Memory of scalars may be seen as vectors of them, and the other way round.
    #[inline(always)]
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

pub(crate) fn count(args: &impl Args) -> usize {
    args.count()
}

/// Checks `args` against the kernel, and gives each to `keep` with its index.
#[inline(always)]
pub(crate) fn check<'a>(
    kernel: &Kernel,
    args: &'a impl Args,
    mut keep: impl FnMut(usize, ArgumentRef<'a>),
) -> Result<()> {
    let params: Option<&[Param]> = kernel.signature().map(|s| s.params.as_slice());
    if let Some(params) = params.filter(|params| params.len() != args.count()) {
        let (wanted, given) = (params.len(), args.count());
        return Err(Error::invalid(format!(
            "it takes {wanted} arguments, but got {given}"
        )));
    }
    let mut local: usize = kernel.driver().local_memory;
    args.each(
        #[inline(always)]
        |index, given| {
            let param: Option<&Param> = params.map(|params| &params[index]);
            if let Passed::Local(bytes) = given.0 {
                local = local.saturating_add(bytes);
            }
            let argument = check_one(kernel, given, param);
            keep(
                index,
                argument.map_err(|error| at_argument(error, index, param))?,
            );
            Ok(())
        },
    )?;
    let limit: usize = kernel.context().properties().local_memory;
    if local > limit {
        let message = format!("it needs {local} bytes of local memory, but the device has {limit}");
        return Err(Error::invalid(message));
    }
    Ok(())
}

// Inlined, the match and the type's properties fold away for each argument.
#[inline(always)]
fn check_one<'a>(
    kernel: &Kernel,
    given: Given<'a>,
    param: Option<&Param>,
) -> Result<ArgumentRef<'a>> {
    let Given(passed, element) = &given;
    if let Some(Param { kind, ty, .. }) = param {
        let fits = match (passed, kind) {
            (Passed::Value(_), ParamKind::Value) => element.fits_value(ty),
            (Passed::Buffer(_), ParamKind::Buffer { .. }) => element.fits_pointee(ty),
            (Passed::Local(_), ParamKind::Local) => element.fits_pointee(ty),
            (Passed::Signals(_), ParamKind::Signal) => element.size == ty.size,
            _ => false,
        };
        if !fits {
            return Err(mismatch(given, *kind, ty));
        }
    }
    let foreign = || Error::invalid("it belongs to another `Device` than the kernel");
    let context = kernel.context();
    Ok(match *passed {
        Passed::Value(bytes) => ArgumentRef::Value(bytes),
        Passed::Local(bytes) => ArgumentRef::Local(bytes.max(1)),
        Passed::Buffer(region) if !Arc::ptr_eq(region.context(), context) => return Err(foreign()),
        Passed::Buffer(region) if region.len == 0 => ArgumentRef::Null,
        Passed::Buffer(region) => match param {
            Some(Param { ty, .. }) if region.offset & (ty.align.max(1) - 1) != 0 => {
                return Err(misaligned(region.offset, ty));
            }
            Some(Param {
                kind: ParamKind::Buffer { writes: false },
                ..
            }) => ArgumentRef::Buffer(region, Mode::Read),
            _ => ArgumentRef::Buffer(region, Mode::Update),
        },
        Passed::Signals(words) if !Arc::ptr_eq(words.context(), context) => return Err(foreign()),
        Passed::Signals(_) if !context.properties().kernel_signals => {
            let message = "it has no coherent memory, so its kernels cannot see signals";
            return Err(Error::unsupported(message).at(context.hardware));
        }
        Passed::Signals(words) => ArgumentRef::Signals(words),
    })
}

#[cold]
fn at_argument(error: Error, index: usize, param: Option<&Param>) -> Error {
    match param {
        Some(param) => error.at(format_args!("argument {index} ({})", param.name)),
        None => error.at(format_args!("argument {index}")),
    }
}

#[cold]
fn misaligned(offset: usize, Type { name, align, .. }: &Type) -> Error {
    Error::invalid(format!(
        "a slice at byte {offset} is not aligned for {name}, which needs {align} bytes"
    ))
}

#[cold]
fn mismatch(Given(passed, element): Given<'_>, kind: ParamKind, ty: &Type) -> Error {
    let (name, size) = (element.name, element.size);
    let given = match passed {
        Passed::Value(_) => format!("{name} ({size} bytes)"),
        Passed::Buffer(_) => format!("a Buffer<{name}> ({size} bytes each)"),
        Passed::Local(_) => format!("a Local<{name}> ({size} bytes each)"),
        Passed::Signals(_) => format!("a signal of {name}"),
    };
    let (name, size) = (&ty.name, ty.size);
    let wanted = match kind {
        ParamKind::Value => format!("{name} ({size} bytes)"),
        ParamKind::Buffer { .. } => format!("a buffer of {name} ({size} bytes each)"),
        ParamKind::Local => format!("local memory of {name} ({size} bytes each)"),
        ParamKind::Signal => format!("a signal of {} bits", size * 8),
    };
    Error::invalid(format!("the kernel wants {wanted}, but got {given}"))
}
