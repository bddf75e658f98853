//! A kernel, and its checked forms.

use std::fmt;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use polyqueue_backends as backends;
use polyqueue_frontend::checked::{Legend, Proof};
use polyqueue_frontend::{Signature, Unit};

use super::check::Slots;
use super::grid::Limits;
use crate::driver::{Context, Deferred};
use crate::error::Result;

/// The largest size at which some work has been seen to end soon: a kernel's work-items, or the bytes
/// that a library call is given.
pub type ShortUpTo = Arc<AtomicUsize>;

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
    short_up_to: ShortUpTo,
    driver: Deferred<backends::Kernel>,
    role: Role,
    is_always_checked: bool,
}

impl Kernel {
    /// With `is_always_checked`, `launch` runs its checked forms if it has any.
    pub(super) fn new(
        context: &Arc<Context>,
        name: &str,
        signature: Option<Signature>,
        driver: backends::Kernel,
        (role, is_always_checked): (Role, bool),
    ) -> Self {
        let device = context.properties();
        let own_limit: Option<usize> = signature.as_ref().and_then(|own| own.max_group_size);
        let group_size = driver
            .max_group_size
            .min(device.max_group_size)
            .min(own_limit.unwrap_or(usize::MAX));
        Self::handle(Arc::new(Entry {
            context: context.clone(),
            name: name.to_owned(),
            slots: Slots::new(signature.as_ref(), driver.local_memory, device.local_memory),
            group_limits: Limits::new(group_size, device.max_group_extent, signature.as_ref()),
            signature,
            short_up_to: ShortUpTo::default(),
            driver: context.defer(driver),
            role,
            is_always_checked,
        }))
    }

    fn handle(entry: Arc<Entry>) -> Self {
        let twins = Default::default();
        Self(Arc::new(Handle { entry, twins }))
    }

    /// A clone for the queue of this number.
    #[inline]
    pub(crate) fn for_queue(&self, number: usize) -> Self {
        let twin = &self.0.twins[number % self.0.twins.len()];
        twin.get_or_init(|| Self::handle(self.0.entry.clone()))
            .clone()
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
    pub(crate) fn role(&self) -> &Role {
        &self.0.entry.role
    }

    #[inline]
    pub(crate) fn is_checked(&self) -> bool {
        matches!(self.role(), Role::Checked(_))
    }

    #[inline]
    pub(crate) fn is_always_checked(&self) -> bool {
        self.0.entry.is_always_checked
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
    pub(crate) fn short_up_to(&self) -> &ShortUpTo {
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

/// What a kernel has to do with checks.
pub enum Role {
    /// It has no portable source, or is a checked form that needs nothing of its queue.
    Other,
    /// The kernel of this index in a source.
    Plain(Arc<Source>, usize),
    /// A checked form, with the legend of its faults if it can have any.
    Checked(Option<Arc<Legend>>),
}

/// A module's portable source, from which the checked forms of its kernels are built when needed.
pub struct Source {
    pub unit: Unit,
    /// Each kernel's largest group, which its checked forms must take too.
    pub group_limits: OnceLock<Vec<Option<usize>>>,
    /// For each kernel, or else why it has none.
    pub forms: OnceLock<Vec<Result<Forms>>>,
}

pub struct Forms {
    pub full: Kernel,
    /// With fewer checks, for a launch of which the proof holds.
    pub proved: Option<(Proof, Kernel)>,
}
