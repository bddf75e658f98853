//! Programs that change between the macro and the device.

use polyqueue::{ErrorKind, Grid, Result};

use crate::{host, read};

#[polyqueue::program(
    defines(VALUE = -3, T = "int", MEMBER = "float", PRESENT),
    source = "
    typedef struct { MEMBER member; } Holder;
    #if PRESENT
    kernel void set(global T *out, Holder holder) { *out = VALUE; }
    #endif"
)]
struct Kernels;

#[test]
fn a_define_can_be_replaced_at_run_time() -> Result<()> {
    let Some(queue) = &host() else { return Ok(()) };
    let (device, out) = (queue.device(), queue.zeros(1)?);
    let replaced = Kernels::from_module(device.build(&Kernels::program().define("VALUE", 8))?)?;
    for (kernels, value) in [(Kernels::build(device)?, -3), (replaced, 8)] {
        kernels.set(queue, Grid::linear(1), &out, KernelsHolder::default())?;
        assert_eq!(read(queue, &out)?, [value]);
        assert_eq!(kernels.module().kernel("set")?.name(), "set");
    }
    Ok(())
}

#[test]
fn another_signature_is_a_build_error() -> Result<()> {
    let Some(queue) = &host() else { return Ok(()) };
    for (name, value, found) in [
        ("T", "uint", "global uint *out"),
        ("MEMBER", "int", "int member at 0"),
        ("PRESENT", "0", "no such kernel"),
    ] {
        let module = queue
            .device()
            .build(&Kernels::program().define(name, value))?;
        let error = Kernels::from_module(module).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Build);
        assert!(error.to_string().contains(found), "{error}");
    }
    Ok(())
}

#[polyqueue::program(
    defines(GOLDEN = 0x9E37_79B9, BITS = 0b1_0000),
    source = "
    kernel void hash(global uint *x) { *x = *x * GOLDEN >> BITS; }"
)]
struct Hashing;

/// In decimal the same number is a `long`, and the product would not wrap.
#[test]
fn a_hexadecimal_define_has_the_type_that_it_has_in_c() -> Result<()> {
    let Some(queue) = &host() else { return Ok(()) };
    let x = queue.upload(&[1000u32])?;
    Hashing::build(queue.device())?.hash(queue, Grid::linear(1), &x)?;
    assert_eq!(read(queue, &x)?, [0x9E37_79B9_u32.wrapping_mul(1000) >> 16]);
    Ok(())
}
