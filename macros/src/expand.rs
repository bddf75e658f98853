//! The struct, and the functions that every program has.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Attribute, Data, DeriveInput, Error, Fields, Path, Result, Token};

use crate::arguments::Arguments;
use crate::compile::{Compiled, compile};
use crate::{methods, structs};

pub fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let arguments = Arguments::parse(arguments)?;
    let DeriveInput {
        attrs, vis, ident, ..
    } = unit_struct(item)?;
    let compiled: Compiled = compile(&arguments)?;

    let derives: TokenStream = missing_derives(&attrs);
    let names: Vec<Ident> = structs::names(&ident, &compiled.interface.structs);
    let structs: TokenStream = structs::define(&vis, &compiled.interface.structs, &names);
    let constructors: TokenStream = constructors(&arguments, &compiled);
    let methods: TokenStream = methods::define(&compiled, &names);
    let paths = (compiled.embedded.paths.iter()).map(|path| path.display().to_string());
    Ok(quote! {
        #(#attrs)*
        #derives
        #vis struct #ident {
            typed: ::polyqueue::__private::Typed,
        }

        #structs

        // Rust's style does not bind the kernels' names, nor the number of their parameters.
        #[allow(clippy::all, clippy::pedantic)]
        impl #ident {
            #constructors
            #methods
        }

        // Cargo watches the files that a crate includes.
        #(const _: &[::core::primitive::u8] = ::core::include_bytes!(#paths);)*
    })
}

fn unit_struct(item: TokenStream) -> Result<DeriveInput> {
    let is_unit = |input: &DeriveInput| {
        matches!(&input.data, Data::Struct(data) if matches!(data.fields, Fields::Unit))
            && input.generics.params.is_empty()
    };
    let input: Option<DeriveInput> = syn::parse2(item.clone()).ok().filter(is_unit);
    input.ok_or_else(|| {
        Error::new_spanned(item, "expected a unit struct, such as `struct Kernels;`")
    })
}

/// `Clone` and `Debug`, unless the user derives them.
fn missing_derives(attributes: &[Attribute]) -> TokenStream {
    let derives = attributes
        .iter()
        .filter(|own| own.path().is_ident("derive"));
    let lists =
        derives.map(|own| own.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated));
    let derived: Vec<Path> = lists.flatten().flatten().collect();
    let lacks = |name: &str| {
        let mut last_segments = derived.iter().filter_map(|path| path.segments.last());
        !last_segments.any(|segment| segment.ident == name)
    };
    let clone = lacks("Clone").then(|| quote!(#[derive(::core::clone::Clone)]));
    let debug = lacks("Debug").then(|| quote!(#[derive(::core::fmt::Debug)]));
    quote!(#clone #debug)
}

fn constructors(arguments: &Arguments, compiled: &Compiled) -> TokenStream {
    let source: &str = &compiled.embedded.source;
    let defines = (arguments.defines.iter()).map(|(name, value)| quote!((#name, #value)));
    let includes = (compiled.embedded.includes.iter()).map(|(name, text)| quote!((#name, #text)));
    let kernels = compiled.interface.kernels.iter().zip(&compiled.refusals);
    let expected = kernels.map(|(kernel, refusal)| {
        let (name, declaration, is_checked) =
            (&kernel.name, &kernel.declaration, refusal.is_none());
        quote!(::polyqueue::__private::Expected {
            name: #name,
            declaration: #declaration,
            is_checked: #is_checked,
        })
    });
    quote! {
        /// Builds the program, and prepares the checked forms of its kernels.
        ///
        /// # Errors
        /// Those of `Device::build` and of [`from_module`](Self::from_module).
        pub fn build(device: &::polyqueue::Device) -> ::polyqueue::Result<Self> {
            Self::from_module(device.build(&Self::program())?)
        }

        /// The program with its defines and includes, to which more can be added at run time.
        pub fn program() -> ::polyqueue::Program {
            ::polyqueue::__private::program(#source, &[#(#defines),*], &[#(#includes),*])
        }

        /// Takes a module that was built from [`program`](Self::program), and prepares the checked
        /// forms of its kernels.
        ///
        /// # Errors
        /// `Build` if a kernel is missing from it or has other parameters. Also those of
        /// `Module::kernel` and `Kernel::prepare_checked`.
        pub fn from_module(module: ::polyqueue::Module) -> ::polyqueue::Result<Self> {
            let typed = ::polyqueue::__private::Typed::new(module, &[#(#expected),*])?;
            ::core::result::Result::Ok(Self { typed })
        }

        /// The module, which gives each kernel as a `Kernel`.
        pub fn module(&self) -> &::polyqueue::Module {
            self.typed.module()
        }
    }
}
