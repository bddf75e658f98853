//! Embedded files. A program has no include folders at run time, so these cannot come from the disk.

use polyqueue::{Grid, Result};

use crate::{host, read};

#[polyqueue::program(
    path = "tests/methods/kernels/includes.cl",
    include_dirs("tests/methods/kernels/shared")
)]
struct Includes;

// It has a byte-order mark, CRLF, and Latin-1 in a comment and in a string.
#[polyqueue::program(path = "tests/methods/kernels/windows.cl")]
struct Windows;

#[test]
fn includes_are_embedded_from_every_branch() -> Result<()> {
    let Some(queue) = &host() else { return Ok(()) };
    let out = queue.zeros(4)?;
    for (program, last) in [
        (Includes::program(), 0),
        (Includes::program().define("LATER", 1), 4),
    ] {
        let kernels = Includes::from_module(queue.device().build(&program)?)?;
        kernels.gather(queue, Grid::linear(1), &out)?;
        assert_eq!(read(queue, &out)?, [1, 2, 3, last]);
    }
    Ok(())
}

#[test]
fn a_file_keeps_its_meaning_however_it_was_saved() -> Result<()> {
    let Some(queue) = &host() else { return Ok(()) };
    let out = queue.zeros(5)?;
    Windows::build(queue.device())?.word(queue, Grid::linear(5), &out)?;
    assert_eq!(read(queue, &out)?, b"caf\xe97");
    Ok(())
}
