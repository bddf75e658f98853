//! Every object that a driver hands out. Handles never repeat, so a stale one is always caught.

use std::any::{Any, type_name};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::Mutex;

use crate::{Context, Switch, process, progress, violation};

/// An opaque value of pointer size. 0 is null.
pub type Handle = usize;

/// Handles are no addresses, so that a caller who follows one crashes at once.
const FIRST: Handle = 0x51_0000_0000_0000;
const STEP: Handle = 16;

static NEXT: AtomicUsize = AtomicUsize::new(FIRST);
static LIVE: Mutex<BTreeMap<Handle, AnyRef>> = Mutex::new(BTreeMap::new());

struct Record {
    handle: Handle,
    kind: &'static str,
    context: Option<Arc<Context>>,
    parent: Option<Handle>,
    references: AtomicUsize,
    commands: AtomicUsize,
}

/// An object, which stays in memory after its handle is released.
pub struct Ref<T: ?Sized> {
    record: Arc<Record>,
    object: Arc<T>,
}

/// An object of any kind.
pub type AnyRef = Ref<dyn Any + Send + Sync>;

impl<T: ?Sized> Clone for Ref<T> {
    fn clone(&self) -> Self {
        Self {
            record: self.record.clone(),
            object: self.object.clone(),
        }
    }
}

impl<T: ?Sized> Deref for Ref<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.object
    }
}

/// Registers `object`. `parent` is the object that must outlive it, if the API says so.
pub fn create<T: Any + Send + Sync>(
    object: T,
    context: Option<&Arc<Context>>,
    parent: Option<Handle>,
) -> Ref<T> {
    let record = Arc::new(Record {
        handle: NEXT.fetch_add(STEP, SeqCst),
        kind: kind_of::<T>(),
        context: context.cloned(),
        parent,
        references: AtomicUsize::new(1),
        commands: AtomicUsize::new(0),
    });
    let object = Arc::new(object);
    let created = Ref { record, object };
    LIVE.lock().insert(created.handle(), created.erased());
    created
}

/// The live object behind `handle`. Anything else is a violation.
pub fn get<T: Any + Send + Sync>(handle: Handle) -> Ref<T> {
    let kind = kind_of::<T>();
    let Some(Ref { record, object }) = LIVE.lock().get(&handle).cloned() else {
        if (FIRST..NEXT.load(SeqCst)).contains(&handle) {
            violation!("use after free of {kind} {handle:#x}");
        }
        violation!("{handle:#x} is no {kind} handle");
    };
    match object.downcast() {
        Ok(object) => Ref { record, object },
        Err(_) => violation!("{} {handle:#x} is no {kind} handle", record.kind),
    }
}

/// Whether `max-events` allows another of the driver's events, whose type is `T`.
pub fn has_room_for_event<T: Any>() -> bool {
    let is_event = |live: &&AnyRef| (*live.object).is::<T>();
    let limit = Switch::MaxEvents.number();
    limit.is_none_or(|limit| LIVE.lock().values().filter(is_event).count() < limit)
}

fn kind_of<T>() -> &'static str {
    type_name::<T>().rsplit("::").next().unwrap_or_default()
}

impl<T: Any + Send + Sync> Ref<T> {
    pub(crate) fn erased(&self) -> AnyRef {
        Ref {
            record: self.record.clone(),
            object: self.object.clone(),
        }
    }
}

impl<T: ?Sized> Ref<T> {
    /// What the caller knows it by.
    pub fn handle(&self) -> Handle {
        self.record.handle
    }

    /// Adds a reference.
    pub fn retain(&self) {
        self.record.references.fetch_add(1, SeqCst);
    }

    /// Drops a reference, and says whether it was the last. Unfinished commands keep the object.
    pub fn release(&self) -> bool {
        let last = self.record.references.fetch_sub(1, SeqCst) == 1;
        if last {
            progress::publish(|| drop(LIVE.lock().remove(&self.handle())));
        }
        last
    }

    /// Releases an object whose API forbids that while a command or a child still needs it.
    pub fn destroy(&self) {
        self.check_unused("destroyed");
        let is_child = |other: &&AnyRef| other.record.parent == Some(self.handle());
        if let Some(child) = LIVE.lock().values().find(is_child) {
            violation!("{self} destroyed before its {child}");
        }
        self.release();
    }

    /// It is a violation if an unfinished command names it. `action` completes "it is ...".
    pub fn check_unused(&self, action: &str) {
        let lost = self.record.context.as_ref().is_some_and(|c| c.is_lost());
        if !lost && self.record.commands.load(SeqCst) > 0 {
            violation!("{self} is {action} while a command still uses it");
        }
    }

    /// It is a violation if it has been released, or belongs to another context.
    pub fn check_usable_in(&self, context: &Arc<Context>) {
        if self.record.references.load(SeqCst) == 0 {
            violation!("use after free of {self}");
        }
        if !self.is_of(context) {
            violation!("{self} belongs to another context or device");
        }
    }

    /// Whether it belongs to this context, or to none.
    pub fn is_of(&self, context: &Arc<Context>) -> bool {
        (self.record.context.as_ref()).is_none_or(|own| Arc::ptr_eq(own, context))
    }
}

impl<T: ?Sized> std::fmt::Display for Ref<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {:#x}", self.record.kind, self.record.handle)
    }
}

/// Marks an object as named by an unfinished command.
pub(crate) struct Use(Arc<Record>);

impl Use {
    pub(crate) fn new(object: &AnyRef) -> Self {
        object.record.commands.fetch_add(1, SeqCst);
        Self(object.record.clone())
    }
}

impl Drop for Use {
    fn drop(&mut self) {
        self.0.commands.fetch_sub(1, SeqCst);
    }
}

/// How many handles and allocations the program holds.
#[unsafe(no_mangle)]
pub extern "C" fn simulated_live_handles() -> usize {
    LIVE.lock().len()
}

/// Waits up to `milliseconds` for every handle to be released. What remains is a violation.
#[unsafe(no_mangle)]
pub extern "C" fn simulated_check_leaks(milliseconds: u32) {
    let limit = Duration::from_millis(milliseconds.into());
    if progress::wait_until(Some(limit), || LIVE.lock().is_empty()) {
        return;
    }
    let mut kinds = BTreeMap::<_, usize>::new();
    for live in LIVE.lock().values() {
        *kinds.entry(live.record.kind).or_default() += 1;
    }
    process::name_call("simulated_check_leaks");
    violation!("leaked {kinds:?}");
}
