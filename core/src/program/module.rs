//! Built programs and their kernels.

use std::fmt;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use polyqueue_backends as backends;
use polyqueue_frontend::Signature;

use super::check::Slots;
use super::grid::Limits;
use crate::driver::{Context, Deferred};
use crate::error::{Error, ErrorKind, Result};

/// A program that is built and loaded on a device.
#[derive(Clone)]
pub struct Module(Arc<Loaded>);

struct Loaded {
    context: Arc<Context>,
    driver: Deferred<Box<dyn backends::Module>>,
    /// The kernels that the source declares, loaded in advance. None for native code alone.
    declared: Option<Vec<(String, Result<Kernel>)>>,
}

impl Module {
    pub(crate) fn new(
        context: &Arc<Context>,
        driver: Box<dyn backends::Module>,
        signatures: Option<&[Signature]>,
        is_portable: bool,
    ) -> Result<Self> {
        let mut loaded = Loaded {
            context: context.clone(),
            driver: context.defer(driver),
            declared: None,
        };
        let load = |signature: &Signature| {
            let mut signature = signature.clone();
            // Native code has no guard against the extra work-items of a padded grid.
            signature.observes_groups |= !is_portable;
            let name = signature.name.clone();
            if !is_portable && signature.params.iter().any(|param| param.image.is_some()) {
                let message = format!("kernel {name} takes an image, which native code cannot");
                return Ok((name, Err(Error::unsupported(message))));
            }
            match loaded.load(&name, Some(signature)) {
                // The others may work: on a host with no compiler, those with Rust functions do.
                Err(error)
                    if !matches!(
                        error.kind(),
                        ErrorKind::Unsupported | ErrorKind::InvalidArgument
                    ) =>
                {
                    Err(error)
                }
                kernel => Ok((name, kernel)),
            }
        };
        loaded.declared = signatures
            .map(|all| all.iter().map(load).collect())
            .transpose()?;
        Ok(Self(Arc::new(loaded)))
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.0.context
    }

    /// Whether `find` calls the driver, which may wait for the device.
    pub(crate) fn loads_on_demand(&self) -> bool {
        self.0.declared.is_none()
    }

    pub(crate) fn find(&self, name: &str) -> Result<Kernel> {
        let Some(declared) = &self.0.declared else {
            return self.0.load(name, None);
        };
        if let Some((_, kernel)) = declared.iter().find(|(known, _)| known == name) {
            return kernel.clone();
        }
        let names: Vec<&str> = declared.iter().map(|(name, _)| name.as_str()).collect();
        let message = format!("the program has no kernel {name:?}; it has {names:?}");
        Err(Error::invalid(message))
    }
}

impl Loaded {
    fn load(&self, name: &str, signature: Option<Signature>) -> Result<Kernel> {
        let context = &self.context;
        let found = match name.contains('\0') {
            true => None,
            false => context.call(|_| self.driver.kernel(name))?,
        };
        let missing =
            || Error::invalid(format!("the program's native code has no kernel {name:?}"));
        let (driver, device) = (found.ok_or_else(missing)?, context.properties());
        let own_limit: Option<usize> = signature.as_ref().and_then(|own| own.max_group_size);
        let group_size = driver
            .max_group_size
            .min(device.max_group_size)
            .min(own_limit.unwrap_or(usize::MAX));
        Ok(Kernel::new(Arc::new(Entry {
            context: context.clone(),
            name: name.to_owned(),
            slots: Slots::new(signature.as_ref(), driver.local_memory, device.local_memory),
            group_limits: Limits::new(group_size, device.max_group_extent, signature.as_ref()),
            signature,
            short_up_to: AtomicUsize::new(0),
            driver: context.defer(driver),
        })))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module(on {})", self.0.context.hardware)
    }
}

/// A kernel, which any number of threads and queues may launch at once.
#[derive(Clone)]
pub struct Kernel(Arc<Handle>);

// Away from the reference count, and that from the count of any other handle.
#[repr(align(128))]
struct Handle {
    entry: Arc<Entry>,
    /// Further handles, so that queues on different threads do not fight over one count.
    twins: [OnceLock<Kernel>; 16],
}

struct Entry {
    context: Arc<Context>,
    name: String,
    signature: Option<Signature>,
    slots: Slots,
    group_limits: Limits,
    /// The most work-items with which it has been seen to end soon.
    short_up_to: AtomicUsize,
    driver: Deferred<backends::Kernel>,
}

impl Kernel {
    fn new(entry: Arc<Entry>) -> Self {
        let twins = Default::default();
        Self(Arc::new(Handle { entry, twins }))
    }

    /// A clone for the queue of this number.
    #[inline]
    pub(crate) fn for_queue(&self, number: usize) -> Self {
        let twin = &self.0.twins[number % self.0.twins.len()];
        twin.get_or_init(|| Self::new(self.0.entry.clone())).clone()
    }

    /// Its name in the program.
    pub fn name(&self) -> &str {
        &self.0.entry.name
    }

    /// The most work-items in one of its groups.
    #[inline]
    pub fn max_group_size(&self) -> usize {
        self.0.entry.group_limits.size
    }

    /// The work-items of a full sub-group: what the kernel requires, or else the device's usual number,
    /// which is 1 without sub-groups in hardware. A group's last sub-group may have fewer.
    pub fn sub_group_size(&self) -> usize {
        let usual = || self.context().properties().sub_groups.usual_size() as usize;
        self.signature()
            .map_or_else(usual, |own| own.sub_group_size)
    }

    #[inline]
    pub(crate) fn slots(&self) -> &Slots {
        &self.0.entry.slots
    }

    #[inline]
    pub(crate) fn group_limits(&self) -> &Limits {
        &self.0.entry.group_limits
    }

    #[inline]
    pub(crate) fn is(&self, other: &Kernel) -> bool {
        Arc::ptr_eq(&self.0.entry, &other.0.entry)
    }

    #[inline]
    pub(crate) fn short_up_to(&self) -> &AtomicUsize {
        &self.0.entry.short_up_to
    }

    #[inline]
    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.0.entry.context
    }

    #[inline]
    pub(crate) fn signature(&self) -> Option<&Signature> {
        self.0.entry.signature.as_ref()
    }

    #[inline]
    pub(crate) fn driver(&self) -> &backends::Kernel {
        &self.0.entry.driver
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Kernel({} on {})",
            self.0.entry.name, self.0.entry.context.hardware
        )
    }
}
