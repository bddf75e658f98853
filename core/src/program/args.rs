//! Kernel arguments.

use std::any::{TypeId, type_name};
use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;
use polyqueue_frontend::Number;

use crate::error::Result;
use sealed::{Element, Given, Passed};

/// What can be passed to a kernel: a value, a buffer, an [image](crate::Image), [`Local`] memory, or
/// signals.
///
/// Count, kind and size are checked against the signature before anything runs. So are primitive
/// types: an `i32` is no `float`, and a `Buffer<i32>` no `float *`. Signedness is not checked, and a
/// `Buffer<f32>` passes for a `float4 *` if it is aligned for one. A `half` is a `half::f16`, or its bits
/// as a `u16`.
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

pub(crate) mod sealed {
    use crate::error::Result;
    use crate::memory::{Region, SignalWords};

    pub trait Arg {
        fn given(&self) -> Given<'_>;

        /// How many arguments a backend gets for it.
        #[inline(always)]
        fn parts(&self) -> usize {
            1
        }
    }

    pub trait Args {
        fn count(&self) -> usize;
        fn parts(&self) -> usize;
        fn each<'a>(&'a self, visit: impl FnMut(usize, Given<'a>) -> Result<()>) -> Result<()>;
    }

    pub struct Given<'a>(pub(crate) Passed<'a>, pub(crate) Element);

    #[derive(Clone, Copy)]
    pub(crate) enum Passed<'a> {
        Value(&'a [u8]),
        Buffer(&'a Region),
        /// With its shape.
        Image(&'a Region, polyqueue_frontend::ImageKind, &'a [i32; 8]),
        Local(usize),
        Signals(&'a SignalWords),
    }

    /// The Rust type of a value, or of the elements behind a pointer.
    #[derive(Clone, Copy)]
    pub(crate) struct Element {
        pub name: &'static str,
        pub size: usize,
        /// For a primitive, or an array that could stand for a vector.
        pub lane: Option<polyqueue_frontend::Number>,
    }
}

macro_rules! arguments {
    ($(<$T:ident: $bound:path> $type:ty => |$this:ident| $passed:expr;)*) => {$(
        impl<$T: $bound + Send + Sync> $crate::program::args::Arg for $type {}
        impl<$T: $bound + Send + Sync> $crate::program::args::sealed::Arg for $type {
            #[inline]
            fn given(&self) -> Given<'_> {
                let $this = self;
                Given($passed, Element::of::<$T>())
            }
        }
    )*};
}

pub(crate) use arguments;

arguments! {
    <T: Pod> T => |value| Passed::Value(bytemuck::bytes_of(value));
    <T: Pod> Local<T> => |local| Passed::Local(local.len.saturating_mul(size_of::<T>()));
}

impl Args for &[&dyn Arg] {}
impl sealed::Args for &[&dyn Arg] {
    fn count(&self) -> usize {
        self.len()
    }

    fn parts(&self) -> usize {
        self.iter().map(|arg| arg.parts()).sum()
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

            #[allow(non_snake_case)]
            #[inline(always)]
            fn parts(&self) -> usize {
                let ($($name,)*) = self;
                0 $(+ $name.parts())*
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
    pub fn of<T: 'static>() -> Self {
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
        let lane = lane!(Float: f32 f64; Integer: u32 i32 u8 i8 u16 i16 u64 i64 usize isize;);
        #[cfg(feature = "half")]
        let lane = lane.or(lane!(Float: half::f16;));
        Self {
            name: type_name::<T>(),
            size: size_of::<T>(),
            lane,
        }
    }
}

/// How many arguments a backend gets.
#[inline(always)]
pub(crate) fn count(args: &impl Args) -> usize {
    args.parts()
}
