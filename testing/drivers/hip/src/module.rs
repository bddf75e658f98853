//! Modules and launches. A code object is a shared library that `compiler` made.

use libloading::Library;
use parking_lot::Mutex;
use simulated_engine::ffi::{In, Out};
use simulated_engine::{Arg, Handle, Launch, Ref, Work, handles};

use crate::entry::{Entry, MAX_BLOCK, MAX_GRID, Param, SHARED_MEMORY};
use crate::stream::{Stream, enqueue};
use crate::*;

struct Module {
    library: &'static Library,
    functions: Mutex<Vec<Ref<Function>>>,
}

struct Function {
    name: String,
    entry: &'static Entry,
}

/// The whole of an ELF file for this processor. HIP takes no length, so it comes from the header.
fn elf_bytes(image: &In<u8>) -> Result<&[u8]> {
    const MACHINE_AMD_GPU: usize = 224;
    if !b"\x7fELF"
        .iter()
        .enumerate()
        .all(|(at, byte)| image.slice(at + 1)[at] == *byte)
    {
        return Err(INVALID_IMAGE);
    }
    let field = |at: usize, len: usize| {
        image.slice(64)[at..][..len]
            .iter()
            .rev()
            .fold(0, |value, &byte| value << 8 | usize::from(byte))
    };
    let (machine, sections_at, section_size, sections) =
        (field(18, 2), field(40, 8), field(58, 2), field(60, 2));
    match machine {
        MACHINE_AMD_GPU => Err(NO_BINARY_FOR_GPU),
        _ if section_size != 64 => Err(INVALID_IMAGE),
        _ => Ok(image.slice(sections_at + sections * section_size)),
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipModuleLoadData(module: Out<Handle>, image: In<u8>) -> Code {
    call("hipModuleLoadData", || {
        let path = compiler::find(elf_bytes(&image)?).ok_or(INVALID_IMAGE)?;
        // SAFETY: the file is our own compiler's output, which has no initialisers.
        let library = unsafe { Library::new(path) }.map_err(|_| INVALID_IMAGE)?;
        device::current().load_code();
        let loaded = Module {
            library: Box::leak(Box::new(library)),
            functions: Mutex::default(),
        };
        module.set(handles::create(loaded, Some(device::current()), None).handle());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipModuleUnload(module: Handle) -> Code {
    release("hipModuleUnload", || {
        let module = handles::get::<Module>(module);
        module
            .functions
            .lock()
            .drain(..)
            .for_each(|function| function.destroy());
        module.destroy();
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipModuleGetFunction(function: Out<Handle>, module: Handle, name: In<u8>) -> Code {
    call("hipModuleGetFunction", || {
        let (module, name) = (handles::get::<Module>(module), name.text());
        module.check_usable_in(device::current());
        // SAFETY: the compiler exports an `Entry` under this name, and the library is never unloaded.
        let entry = unsafe {
            module
                .library
                .get::<&'static Entry>(compiler::entry_symbol(&name))
        };
        let entry = *entry.map_err(|_| NOT_FOUND)?;
        device::current().load_code();
        let found = handles::create(Function { name, entry }, Some(device::current()), None);
        function.set(found.handle());
        module.functions.lock().push(found);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipFuncGetAttribute(value: Out<i32>, attribute: i32, function: Handle) -> Code {
    const MAX_THREADS_PER_BLOCK: i32 = 0;
    const SHARED_SIZE_BYTES: i32 = 1;
    call("hipFuncGetAttribute", || {
        handles::get::<Function>(function);
        value.set(match attribute {
            MAX_THREADS_PER_BLOCK => MAX_BLOCK as i32,
            SHARED_SIZE_BYTES => 0,
            _ => return Err(INVALID_VALUE),
        });
        Ok(())
    })
}

fn argument(param: &Param, bytes: &[u8]) -> Arg {
    match bytes.try_into() {
        Ok(word) if param.is_pointer => Arg::Pointer(usize::from_ne_bytes(word)),
        _ => Arg::Bytes(bytes.to_vec()),
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipModuleLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_memory: u32,
    stream: Handle,
    pointers: In<In<u8>>,
    extra: In<In<u8>>,
) -> Code {
    call("hipModuleLaunchKernel", || {
        handles::get::<Stream>(stream).check_usable_in(device::current());
        delay(Switch::SlowLaunches);
        let call = KernelCall {
            block: [block_x, block_y, block_z],
            extra,
            function,
            grid: [grid_x, grid_y, grid_z],
            pointers,
            shared_memory,
        };
        enqueue(stream, call.work()?)
    })
}

/// A `hipKernelNodeParams`, which has all that a launch has but its stream.
#[repr(C)]
pub(crate) struct KernelCall {
    block: [u32; 3],
    extra: In<In<u8>>,
    function: Handle,
    grid: [u32; 3],
    pointers: In<In<u8>>,
    shared_memory: u32,
}

impl KernelCall {
    pub(crate) fn work(&self) -> Result<Work> {
        let function = handles::get::<Function>(self.function);
        let (grid, block) = (self.grid, self.block);
        let fits = |axis: usize| {
            (1..=MAX_GRID[axis]).contains(&grid[axis])
                && grid[axis].checked_mul(block[axis]).is_some()
        };
        let items = block
            .iter()
            .fold(1_u32, |items, &extent| items.saturating_mul(extent));
        if !(0..3).all(fits) || !(1..=MAX_BLOCK).contains(&items) {
            return Err(INVALID_CONFIGURATION);
        }
        if self.shared_memory > SHARED_MEMORY || !self.extra.is_null() {
            return Err(INVALID_VALUE);
        }
        let (entry, params) = (function.entry, function.entry.params());
        let args = (params.iter().zip(self.pointers.slice(params.len())))
            .map(|(param, value)| argument(param, value.slice(param.size as usize)))
            .collect();
        let launch = Launch {
            name: function.name.clone(),
            args,
            // SAFETY: the arguments were read by the kernel's own parameters. The rest is the caller's.
            body: Box::new(move |args| unsafe { entry.run(grid, block, args) }),
        };
        Ok(Work::launch(launch).using(&function))
    }
}
