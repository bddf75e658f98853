//! Kernels and their arguments.

use std::ffi::CStr;
use std::ptr;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use polyqueue_frontend::{KernelLayout, OpenClDialect, Signature};

use super::loaded::Loaded;
use super::status::ask;
use super::types::*;
use crate::stored::{StoredArg, StoredArgs};
use crate::{Arg, Error, ErrorKind, Geometry, Kernel, Owned, Result, scratch};

struct Function {
    module: Arc<Loaded>,
    /// The arguments are state of the kernel, so the lock is held from setting them to the append.
    handle: Mutex<ze_kernel_handle_t>,
    declared_params: usize,
    /// The length of the hidden parameter, if that takes the exact size of a padded grid.
    hidden_words: Option<usize>,
    prints: bool,
}

/// The kernel of this name. A portable one has a signature, and a hidden parameter.
pub(super) fn create(
    module: &Arc<Loaded>,
    name: &CStr,
    signature: Option<&Signature>,
    prints: bool,
) -> Result<Option<Kernel>> {
    let ze = module.context.ze();
    let description = ze_kernel_desc_t {
        pKernelName: name.as_ptr(),
        ..Default::default()
    };
    let mut handle = ze_kernel_handle_t::default();
    // SAFETY: the module is alive, and the pointers are to live values.
    let status = unsafe { ze.kernel_create(module.handle, &description, &mut handle) };
    if status.code() == ZE_RESULT_ERROR_INVALID_KERNEL_NAME {
        return Ok(None);
    }
    status.check()?;
    let mut function = Function {
        module: module.clone(),
        handle: Mutex::new(handle),
        declared_params: 0,
        hidden_words: None,
        prints,
    };
    // SAFETY: the kernel is alive, and `ask` passes room for the answer.
    let properties = ask(|properties| unsafe { ze.kernel_properties(handle, properties) })?;
    function.declared_params =
        signature.map_or(properties.numKernelArgs as usize, |s| s.params.len());
    let layout = signature.map(|own| KernelLayout::new(own, OpenClDialect::Standard));
    match layout.map(|layout| (layout.words, layout.size_word)) {
        None | Some((0, _)) => {}
        Some((words, None)) => function.set_hidden(handle, words, &[])?,
        Some((words, Some(_))) => function.hidden_words = Some(words),
    }
    let device_limit = module.context.gpu.properties.max_group_size;
    let own_limit = properties.maxSubgroupSize as usize * properties.maxNumSubgroups as usize;
    Ok(Some(Kernel {
        max_group_size: if own_limit == 0 {
            device_limit
        } else {
            own_limit.min(device_limit)
        },
        local_memory: properties.localMemSize as usize,
        object: Owned::new(Arc::new(function)),
    }))
}

impl Function {
    fn set<T: ?Sized>(&self, locked: ze_kernel_handle_t, index: u32, value: &T) -> Result<()> {
        let (ze, bytes) = (self.module.context.ze(), ptr::from_ref(value).cast());
        // SAFETY: no other thread has the kernel, and the driver copies the value's bytes.
        unsafe { ze.kernel_set_argument(locked, index, size_of_val(value), bytes) }.check()
    }

    /// A pointer carries its own offset here, so the words after `size` are 0.
    fn set_hidden(&self, locked: ze_kernel_handle_t, words: usize, size: &[u64]) -> Result<()> {
        scratch!(hidden, words);
        (0..words).for_each(|word| hidden.push(size.get(word).copied().unwrap_or(0)));
        self.set::<[u64]>(locked, self.declared_params as u32, hidden.finish())
    }

    /// Passes a null pointer, or `size` bytes of work-group memory.
    fn set_size(&self, locked: ze_kernel_handle_t, index: u32, size: usize) -> Result<()> {
        let ze = self.module.context.ze();
        // SAFETY: no other thread has the kernel, and the value may be null.
        unsafe { ze.kernel_set_argument(locked, index, size, ptr::null()) }.check()
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        // SAFETY: a kernel is dropped only when no command uses it, and before its module.
        unsafe {
            self.module
                .context
                .ze()
                .kernel_destroy(*self.handle.get_mut())
        }
        .log();
    }
}

/// A kernel with its grid, and copies of its arguments.
pub(super) struct Launch {
    function: Arc<Function>,
    geometry: Geometry,
    pub groups: ze_group_count_t,
    args: StoredArgs,
}

impl Launch {
    pub fn new(kernel: &Kernel, geometry: &Geometry, args: &[Arg<'_>]) -> Result<Self> {
        let function: &Arc<Function> = kernel.object.get();
        // The driver would run a native kernel with the arguments left from its last launch.
        if args.len() != function.declared_params {
            let (takes, given) = (function.declared_params, args.len());
            let message = format!("the kernel takes {takes} arguments, but got {given}");
            return Err(Error::new(ErrorKind::Driver, message));
        }
        let (groups, max_groups) = (geometry.groups(), function.module.context.gpu.max_groups);
        for axis in 0..3 {
            // Intel's driver hands kernels the size of the grid in 32 bits.
            let group = geometry.group[axis];
            let limit = (max_groups[axis] as usize).min(u32::MAX as usize / group);
            if groups[axis] > limit {
                return Err(geometry.too_long(axis, limit * group));
            }
        }
        Ok(Self {
            function: function.clone(),
            geometry: *geometry,
            groups: ze_group_count_t {
                groupCountX: groups[0] as u32,
                groupCountY: groups[1] as u32,
                groupCountZ: groups[2] as u32,
            },
            args: StoredArgs::new(args),
        })
    }

    /// Whether the kernel may call `printf`.
    pub fn prints(&self) -> bool {
        self.function.prints
    }

    /// Sets the arguments and the group size, which hold while the guard lives.
    pub fn prepare(&self) -> Result<MutexGuard<'_, ze_kernel_handle_t>> {
        let function = &self.function;
        let kernel = function.handle.lock();
        for (index, arg) in (0..).zip(self.args.iter()) {
            match arg {
                StoredArg::Value(bytes) => function.set(*kernel, index, bytes),
                StoredArg::Memory { address, .. } => {
                    function.set(*kernel, index, &(address as usize))
                }
                StoredArg::Null => function.set_size(*kernel, index, size_of::<usize>()),
                StoredArg::Local(bytes) => function.set_size(*kernel, index, bytes),
            }?;
        }
        if let Some(words) = function.hidden_words {
            let size = self.geometry.global.map(|items| items as u64);
            function.set_hidden(*kernel, words, &size)?;
        }
        let [x, y, z] = self.geometry.group.map(|items| items as u32);
        // SAFETY: the lock is held.
        unsafe {
            function
                .module
                .context
                .ze()
                .kernel_set_group(*kernel, x, y, z)
        }
        .check()?;
        Ok(kernel)
    }
}
