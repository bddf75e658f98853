//! The form of gfx942's instructions, and the state that they work on.

pub mod disassembler;
pub mod instruction;
pub mod memory;
pub mod parser;
pub mod value;
pub mod wave;
