//! Prints a program that the passes have fitted to its target. A printer decides nothing but syntax.
//!
//! Every name gets a numbered prefix, and so can clash with no keyword, macro or built-in.

pub mod cpp;
mod names;
pub mod opencl;
mod statement;
