#[polyqueue::program(source = "
    kernel void scale(float by, global float *x) {
        x[get_global_id(0)] *= bye;
    }")]
struct Misspelt;

#[polyqueue::program(source = "#include \"absent.h\"")]
struct MissingInclude;

#[polyqueue::program(source = "int helper(void) { return 1; }")]
struct NoKernel;

fn main() {}
