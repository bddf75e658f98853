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
