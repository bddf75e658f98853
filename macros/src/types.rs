//! The Rust type of each parameter and member.

use polyqueue_frontend::Number;
use polyqueue_frontend::interface::{Shape, Takes};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// `structs` names those of the program's interface.
pub fn of_param(takes: &Takes, structs: &[Ident]) -> TokenStream {
    let element = |shape: &Option<Shape>| match shape {
        Some(shape) => of_shape(shape, structs),
        None => quote!(impl ::polyqueue::Pod + ::core::marker::Send + ::core::marker::Sync),
    };
    match takes {
        Takes::Value(shape) => of_shape(shape, structs),
        Takes::Buffer(shape) => {
            let element = element(shape);
            quote!(&::polyqueue::Buffer<#element>)
        }
        Takes::Local(shape) => {
            let element = element(shape);
            quote!(::polyqueue::Local<#element>)
        }
        Takes::Signal(bytes) => {
            let word = primitive('u', *bytes);
            quote!(impl ::polyqueue::SignalArg<#word>)
        }
        Takes::Image(_) => quote!(&::polyqueue::Image),
        Takes::Sampler => quote!(::polyqueue::Sampler),
    }
}

pub fn of_shape(shape: &Shape, structs: &[Ident]) -> TokenStream {
    match shape {
        Shape::Number(Number::Float(2), _) => quote!(::polyqueue::__private::f16),
        Shape::Number(Number::Float(bytes), _) => primitive('f', *bytes),
        Shape::Number(Number::Integer(bytes), true) => primitive('i', *bytes),
        Shape::Number(Number::Integer(bytes), false) => primitive('u', *bytes),
        Shape::Array(element, length) => {
            let element = of_shape(element, structs);
            quote!([#element; #length])
        }
        Shape::Struct(index) => {
            let name: &Ident = &structs[*index];
            quote!(#name)
        }
    }
}

/// By its full path, as a generated `Pod` must not depend on what the user calls `u32`.
pub fn primitive(class: char, bytes: usize) -> TokenStream {
    let name: Ident = format_ident!("{class}{}", 8 * bytes);
    quote!(::core::primitive::#name)
}
