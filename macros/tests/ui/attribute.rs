#[polyqueue::program]
struct Nothing;

#[polyqueue::program(source = "kernel void a() {}", path = "a.cl")]
struct Both;

#[polyqueue::program(file = "a.cl")]
struct Unknown;

#[polyqueue::program(source = "kernel void a() {}", defines(HALF = 0.5))]
struct Float;

#[polyqueue::program(source = "kernel void a() {}", include_dirs("absent"))]
struct NoFolder;

#[polyqueue::program(source = "kernel void a() {}")]
struct Fields(u32);

fn main() {}
