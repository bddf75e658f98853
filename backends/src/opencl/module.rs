//! A program with its kernels, from the cache or from source.

use std::ptr::null_mut;
use std::sync::Arc;

use opencl_sys as cl;

use super::context::{Context, Handle};
use super::kernel::OpenClKernel;
use super::program::Program;
use super::status::query_list;
use crate::entries::Entries;
use crate::program::unit_options;
use crate::{Kernel, Module, Result, Source};

pub(super) struct OpenClModule {
    program: Arc<Program>,
    entries: Entries,
    is_reloaded: bool,
}

pub(super) fn build(
    context: &Arc<Context>,
    source: &Source<'_>,
    cached: Option<&[u8]>,
) -> Result<OpenClModule> {
    let entries = Entries::of(source);
    let options = &match source {
        Source::Portable { unit, .. } if unit.orders_memory() => {
            unit_options(unit, context.device.ordering_option)
        }
        Source::Portable { unit, .. } => unit_options(unit, c""),
        Source::Native { .. } => c"".into(),
    };
    let reloaded = cached.and_then(|binary| {
        Program::from_binary(context, binary, options)
            .inspect_err(|error| log::debug!("the cached program was refused: {error}"))
            .ok()
    });
    let is_reloaded = reloaded.is_some();
    let program = match (reloaded, source) {
        (Some(program), _) => program,
        (None, Source::Portable { unit, .. }) => {
            let text = unit.opencl(context.device.dialect);
            Program::from_text(context, text.as_bytes(), options)?
        }
        (None, Source::Native { format, code }) => Program::from_native(context, *format, code)?,
    };
    Ok(OpenClModule {
        program: Arc::new(program),
        entries,
        is_reloaded,
    })
}

impl Module for OpenClModule {
    fn kernel(&self, name: &str) -> Result<Option<Kernel>> {
        let Some((symbol, signature)) = self.entries.find(name) else {
            return Ok(None);
        };
        OpenClKernel::load(self.program.clone(), symbol, signature.cloned())
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        if self.is_reloaded {
            return Ok(None);
        }
        let Handle { cl, raw, .. } = self.program.handle;
        // SAFETY: the query passes a buffer of the stated size.
        let sizes: Vec<usize> = query_list(|room, value, size| unsafe {
            cl.get_program_info(raw, cl::CL_PROGRAM_BINARY_SIZES, room, value, size)
        })?;
        // An adopted context may have more devices, but the program is built for one.
        let mut built = sizes.iter().enumerate().filter(|(_, len)| **len > 0);
        let (Some((index, &len)), None) = (built.next(), built.next()) else {
            return Ok(None);
        };
        let (mut binary, mut targets) = (vec![0_u8; len], vec![null_mut(); sizes.len()]);
        targets[index] = binary.as_mut_ptr();
        let (room, value) = (size_of_val(&targets[..]), targets.as_mut_ptr().cast());
        // SAFETY: the one target has the size that the driver gave.
        unsafe { cl.get_program_info(raw, cl::CL_PROGRAM_BINARIES, room, value, null_mut()) }
            .check()?;
        Ok(Some(binary))
    }
}
