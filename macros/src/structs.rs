//! Rust structs with the layout of the kernels' own.

use polyqueue_frontend::Number;
use polyqueue_frontend::interface::{Shape, Struct};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::Visibility;
use syn::ext::IdentExt;

use crate::{names, types};

struct Field {
    name: String,
    ty: TokenStream,
    doc: String,
}

/// They start with the program's name, so that they clash neither with the user's nor with those of
/// another program with the same header.
pub fn names(program: &Ident, structs: &[Struct]) -> Vec<Ident> {
    let program: String = program.unraw().to_string();
    let name = |(index, own): (usize, &Struct)| match own.name.as_str() {
        "" => format!("{program}Unnamed{index}"),
        name => format!("{program}{}", names::camel_case(name)),
    };
    names::distinct(structs.iter().enumerate().map(name), &[&program])
}

pub fn define(visibility: &Visibility, structs: &[Struct], names: &[Ident]) -> TokenStream {
    let (mut aligns, mut tokens) = (Vec::new(), TokenStream::new());
    for (own, name) in structs.iter().zip(names) {
        let natural: Option<usize> = natural_align(own, &aligns);
        aligns.push(natural.unwrap_or(1));
        let repr = match natural {
            Some(_) => quote!(C),
            None => quote!(C, packed),
        };
        let fields: Vec<Field> = fields(own, names);
        let field_names = names::distinct(fields.iter().map(|field| &field.name), &[]);
        let types = fields.iter().map(|field| &field.ty);
        let docs = fields.iter().map(|field| &field.doc);
        let size: usize = own.size;
        tokens.extend(quote! {
            /// A type of the kernels, with the same layout. Its default is all zeros.
            #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug)]
            #[repr(#repr)]
            #visibility struct #name {
                #(#[doc = #docs] pub #field_names: #types,)*
            }

            const _: () = ::core::assert!(::core::mem::size_of::<#name>() == #size);

            // SAFETY: each field is `Pod`.
            unsafe impl ::polyqueue::__private::Zeroable for #name {}
            // SAFETY: each field is `Pod`, and their sizes add up to the size that is asserted above.
            unsafe impl ::polyqueue::Pod for #name {}

            impl ::core::default::Default for #name {
                fn default() -> Self {
                    ::polyqueue::__private::Zeroable::zeroed()
                }
            }
        });
    }
    tokens
}

/// They cover every byte. A union is its bytes alone.
fn fields(own: &Struct, names: &[Ident]) -> Vec<Field> {
    let byte: TokenStream = types::primitive('u', 1);
    let bytes = |name: String, count: usize, doc: &str| Field {
        name,
        ty: quote!([#byte; #count]),
        doc: doc.into(),
    };
    if own.is_union {
        return vec![bytes("bytes".into(), own.size, "The union's bytes.")];
    }
    let padding = |from: usize, to: usize| {
        (from < to).then(|| bytes(format!("_padding{from}"), to - from, "Padding."))
    };
    let (mut fields, mut end) = (Vec::new(), 0);
    for member in &own.members {
        fields.extend(padding(end, member.offset));
        fields.push(Field {
            name: match member.name.as_str() {
                "" => "unnamed".into(),
                name => names::in_snake_case(name, own.members.iter().map(|own| &own.name)),
            },
            ty: types::of_shape(&member.shape, names),
            doc: format!("At byte {}.", member.offset),
        });
        end = member.offset + member.size;
    }
    fields.extend(padding(end, own.size));
    fields
}

/// Its alignment under `repr(C)`, or `None` if that would add padding. `aligns` has those of the
/// structs before it.
fn natural_align(own: &Struct, aligns: &[usize]) -> Option<usize> {
    let mut largest: usize = 1;
    for member in own.members.iter().filter(|_| !own.is_union) {
        let align: usize = align_of(&member.shape, aligns);
        if !member.offset.is_multiple_of(align) {
            return None;
        }
        largest = largest.max(align);
    }
    own.size.is_multiple_of(largest).then_some(largest)
}

fn align_of(shape: &Shape, aligns: &[usize]) -> usize {
    match shape {
        Shape::Number(Number::Integer(bytes) | Number::Float(bytes), _) => *bytes,
        Shape::Array(element, _) => align_of(element, aligns),
        Shape::Struct(index) => aligns[*index],
    }
}
