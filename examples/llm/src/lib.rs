//! Generates text from a Llama-style model, with portable kernels and checked launches.

#![forbid(unsafe_code)]

pub mod chat;
pub mod checkpoint;
pub mod config;
pub mod decoder;
pub mod files;
pub mod generation;
#[cfg(feature = "hub")]
mod hub;
mod kernels;
pub mod model;
pub mod progress;
pub mod random;
mod rope;
pub mod text;
pub mod weights;
