//! A method for each kernel.

use polyqueue_frontend::interface::Entry;
use proc_macro2::{Ident, TokenStream};
use quote::quote;

use crate::compile::Compiled;
use crate::docs::verbatim;
use crate::{names, types};

/// The struct's own methods, and those of the prelude's traits that would hide a kernel's or be hidden.
const RESERVED: [&str; 7] = [
    "build",
    "clone",
    "from_module",
    "into",
    "module",
    "program",
    "try_into",
];
/// The longest tuple that is `Args`.
const LONGEST_TUPLE: usize = 24;

pub fn define(compiled: &Compiled, structs: &[Ident]) -> TokenStream {
    let kernels: &[Entry] = &compiled.interface.kernels;
    let names: Vec<Ident> = names::distinct(kernels.iter().map(|own| &own.name), &RESERVED);
    let define = |(index, name): (usize, &Ident)| {
        let refusal: Option<&str> = compiled.refusals[index].as_deref();
        method(name, index, &kernels[index], refusal, structs)
    };
    names.iter().enumerate().map(define).collect()
}

fn method(
    name: &Ident,
    index: usize,
    kernel: &Entry,
    refusal: Option<&str>,
    structs: &[Ident],
) -> TokenStream {
    // A parameter `N` would be read as a pattern wherever a constant `N` is in scope.
    let given = || kernel.params.iter().map(|own| &own.0);
    let params = given().map(|name| names::in_snake_case(name, given()));
    let params: Vec<Ident> = names::distinct(params, &["queue", "grid"]);
    let types = (kernel.params.iter()).map(|own| types::of_param(&own.1, structs));
    let signature = quote! {
        fn #name(
            &self,
            queue: &::polyqueue::Queue,
            grid: ::polyqueue::Grid,
            #(#params: #types,)*
        ) -> ::polyqueue::Result<()>
    };
    let args = match params.len() <= LONGEST_TUPLE {
        true => quote!((#(#params,)*)),
        false => quote!(&[#(&#params as &dyn ::polyqueue::Arg),*][..]),
    };
    let declaration: String = verbatim(&kernel.declaration);
    match refusal {
        None => {
            let doc = format!(
                "Makes a checked launch of this kernel.\n\n{declaration}\n\n\
                 # Errors\nThose of `Queue::launch_checked`."
            );
            quote! {
                #[doc = #doc]
                pub #signature {
                    queue.launch_checked(self.typed.kernel(#index), grid, #args)
                }
            }
        }
        Some(why) => {
            let doc = format!(
                "Launches this kernel without checks.\n\n{declaration}\n\n\
                 # Safety\nAs for `Queue::launch`, since it cannot be checked:\n\n{}\n\n\
                 # Errors\nThose of `Queue::launch`.",
                verbatim(why)
            );
            quote! {
                #[doc = #doc]
                pub unsafe #signature {
                    // SAFETY: the caller's promise is the same.
                    unsafe { queue.launch(self.typed.kernel(#index), grid, #args) }
                }
            }
        }
    }
}
