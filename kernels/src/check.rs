//! The checks that make the launches safe.

use polyqueue::{Buffer, Error, ErrorKind, Pod, Result};

/// A buffer, with its parameter's name for messages.
pub(crate) type Named<'a, T> = (&'a str, &'a Buffer<T>);

/// Checks the arguments of the function of this name.
#[derive(Clone, Copy)]
pub(crate) struct Check(pub(crate) &'static str);

impl Check {
    pub(crate) fn that(self, holds: bool, problem: impl FnOnce() -> String) -> Result<()> {
        if holds {
            return Ok(());
        }
        let message = format!("{}: {}", self.0, problem());
        Err(Error::new(ErrorKind::InvalidArgument, message))
    }

    pub(crate) fn len<T: Pod>(self, (name, buffer): Named<T>, expected: usize) -> Result<()> {
        let len = buffer.len();
        self.that(len == expected, || {
            format!("`{name}` has {len} elements, but must have {expected}")
        })
    }

    pub(crate) fn apart<T: Pod, U: Pod>(self, input: Named<T>, output: Named<U>) -> Result<()> {
        self.that(!input.1.overlaps(output.1), || {
            format!("`{}` overlaps `{}`; use separate memory", output.0, input.0)
        })
    }

    /// For kernels that read an element before they write its place: the lengths are equal, and
    /// the buffers are one and the same or do not meet.
    pub(crate) fn in_step<T: Pod>(self, input: Named<T>, output: Named<T>) -> Result<()> {
        self.len(output, input.1.len())?;
        // Elements are aligned to their size, so two of them coincide or lie apart.
        let safe =
            !input.1.overlaps(output.1) || input.1.slice(..1)?.overlaps(&output.1.slice(..1)?);
        self.that(safe, || {
            let (input, output) = (input.0, output.0);
            format!("`{output}` partly overlaps `{input}`; use the same or separate memory")
        })
    }
}
