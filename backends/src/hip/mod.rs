//! HIP and CUDA: one implementation over two tables of functions.
