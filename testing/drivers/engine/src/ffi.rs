//! Types for the pointer parameters of entry points.
//!
//! Only a foreign caller can make one, and its API obliges it to pass a valid pointer or null.
//! So the methods are safe, provided that a count is the one which the API pairs with the pointer.

use std::ffi::{CStr, c_char};

use crate::violation;

/// Where a result goes: one `T`, or an array of them.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    /// Whether the caller passed null.
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// Writes a result that the caller must take.
    pub fn set(&self, value: T) {
        if self.is_null() {
            violation!("a result's pointer is null");
        }
        self.offer(value);
    }

    /// Writes a result that the caller may decline with null.
    pub fn offer(&self, value: T) {
        if !self.is_null() {
            // SAFETY: see the module's comment.
            unsafe { self.0.write_unaligned(value) };
        }
    }

    /// Writes as many of `values` as `capacity` allows, unless the caller passed null.
    pub fn offer_all(&self, capacity: usize, values: &[T])
    where
        T: Copy,
    {
        if !self.is_null() {
            // SAFETY: see the module's comment.
            unsafe {
                self.0
                    .copy_from(values.as_ptr(), capacity.min(values.len()))
            };
        }
    }
}

/// An array that the caller lends.
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T> In<T> {
    /// No array.
    pub const NULL: Self = Self(std::ptr::null());

    /// Whether the caller passed null.
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// The pointer, as a number.
    pub fn address(&self) -> usize {
        self.0 as usize
    }

    /// Its first `len` elements.
    pub fn slice(&self, len: usize) -> &[T] {
        if len == 0 {
            return &[];
        }
        if self.is_null() {
            violation!("an array of {len} is null");
        }
        // SAFETY: see the module's comment.
        unsafe { std::slice::from_raw_parts(self.0, len) }
    }

    /// The elements before the first zero, of an array that ends so. Null is empty.
    pub fn until_zero(&self) -> &[T]
    where
        T: Default + PartialEq,
    {
        if self.is_null() {
            return &[];
        }
        let mut len = 0;
        while self.slice(len + 1)[len] != T::default() {
            len += 1;
        }
        self.slice(len)
    }
}

impl In<u8> {
    /// A C string. Null is empty.
    pub fn text(&self) -> String {
        if self.is_null() {
            return String::new();
        }
        // SAFETY: see the module's comment.
        unsafe { CStr::from_ptr(self.0.cast::<c_char>()) }
            .to_string_lossy()
            .into_owned()
    }
}

/// `text` and a NUL.
pub fn c_bytes(text: &str) -> Vec<u8> {
    [text.as_bytes(), &[0]].concat()
}

/// `text` in a C array, which ends in a NUL.
pub fn c_array<const N: usize>(text: &str) -> [u8; N] {
    let mut array = [0; N];
    let len = text.len().min(N - 1);
    array[..len].copy_from_slice(&text.as_bytes()[..len]);
    array
}
