//! Drivers, their devices, and contexts.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use simulated_engine::ffi::{Out, c_array};
use simulated_engine::{self as engine, Handle, Switch, handles, violation};

use crate::*;

const FIRST_DRIVER: Handle = 0x1000;
/// A device's handle is its driver's times this, plus its index.
const DEVICES_PER_DRIVER: Handle = 0x100;

static CONTEXTS: Mutex<Vec<Weak<engine::Context>>> = Mutex::new(Vec::new());

pub(crate) struct Context(pub Arc<engine::Context>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DriverKind {
    Gpu,
    Npu,
    Failing,
}

fn kinds() -> Vec<DriverKind> {
    let names = Switch::Drivers.text().unwrap_or("gpu").split('+');
    let kind = |name| match name {
        "gpu" => DriverKind::Gpu,
        "npu" => DriverKind::Npu,
        "failing" => DriverKind::Failing,
        _ => violation!("`{name}` is no driver; there are gpu, npu and failing"),
    };
    names.map(kind).collect()
}

fn kind_of(driver: Handle) -> DriverKind {
    let kind = kinds().get(driver.wrapping_sub(FIRST_DRIVER)).copied();
    kind.unwrap_or_else(|| violation!("{driver:#x} is no driver"))
}

/// A device's kind, and its index within its driver.
pub(crate) fn identify(device: Handle) -> (DriverKind, usize) {
    (
        kind_of(device / DEVICES_PER_DRIVER),
        device % DEVICES_PER_DRIVER,
    )
}

/// It is a violation to give work to anything but a GPU.
pub(crate) fn check_gpu(device: Handle) {
    if identify(device).0 != DriverKind::Gpu {
        violation!("device {device:#x} is no GPU");
    }
}

pub(crate) fn minor_version() -> u32 {
    match (Switch::NoInOrderLists.on(), Switch::NoCopyOffload.on()) {
        (true, _) => 3,
        (_, true) => 10,
        _ => 14,
    }
}

fn list_drivers(count: &mut u32, list: Out<Handle>) -> Result {
    let found = if engine::initializing() {
        0
    } else {
        kinds().len()
    };
    enumerate(count, list, &Vec::from_iter((FIRST_DRIVER..).take(found)))
}

pub(crate) extern "C" fn zeInit(_flags: u32) -> Code {
    call("zeInit", || Ok(()))
}

/// It lists an NPU's driver to those who ask for GPUs too, as when another library has asked first.
pub(crate) extern "C" fn zeInitDrivers(
    count: &mut u32,
    list: Out<Handle>,
    _kinds: &Header,
) -> Code {
    call("zeInitDrivers", || list_drivers(count, list))
}

pub(crate) extern "C" fn zeDriverGet(count: &mut u32, list: Out<Handle>) -> Code {
    call("zeDriverGet", || list_drivers(count, list))
}

pub(crate) extern "C" fn zeDriverGetApiVersion(_driver: Handle, version: Out<u32>) -> Code {
    call("zeDriverGetApiVersion", || {
        version.set(1 << 16 | minor_version());
        Ok(())
    })
}

#[repr(C)]
pub(crate) struct DriverProperties {
    header: Header,
    uuid: [u8; 16],
    version: u32,
}

pub(crate) extern "C" fn zeDriverGetProperties(
    driver: Handle,
    properties: &mut DriverProperties,
) -> Code {
    call("zeDriverGetProperties", || {
        properties.uuid = c_array(&format!("simulated {driver:x}"));
        properties.version = 1;
        Ok(())
    })
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Extension {
    name: [u8; 256],
    version: u32,
}

pub(crate) extern "C" fn zeDriverGetExtensionProperties(
    _driver: Handle,
    count: &mut u32,
    list: Out<Extension>,
) -> Code {
    call("zeDriverGetExtensionProperties", || {
        let names = [
            "ZE_experimental_immediate_command_list_append",
            "ZE_experimental_relaxed_allocation_limits",
        ];
        enumerate(
            count,
            list,
            &names.map(|name| Extension {
                name: c_array(name),
                version: 1 << 16,
            }),
        )
    })
}

pub(crate) extern "C" fn zeDeviceGet(driver: Handle, count: &mut u32, list: Out<Handle>) -> Code {
    call("zeDeviceGet", || {
        let found = match kind_of(driver) {
            DriverKind::Gpu => Switch::Devices.number().unwrap_or(1),
            DriverKind::Npu => 1,
            DriverKind::Failing => return Err(UNINITIALIZED),
        };
        enumerate(
            count,
            list,
            &Vec::from_iter((driver * DEVICES_PER_DRIVER..).take(found)),
        )
    })
}

pub(crate) extern "C" fn zeDeviceGetStatus(_device: Handle) -> Code {
    call("zeDeviceGetStatus", || {
        let lost = CONTEXTS
            .lock()
            .iter()
            .filter_map(Weak::upgrade)
            .any(|context| context.is_lost());
        if lost { Err(DEVICE_LOST) } else { Ok(()) }
    })
}

pub(crate) extern "C" fn zeContextCreate(
    driver: Handle,
    description: &Header,
    context: Out<Handle>,
) -> Code {
    const CONTEXT_DESC: u32 = 0xd;
    call("zeContextCreate", || {
        description.expect(CONTEXT_DESC);
        if kind_of(driver) == DriverKind::Failing {
            return Err(UNINITIALIZED);
        }
        let engine = Arc::default();
        CONTEXTS.lock().push(Arc::downgrade(&engine));
        context.set(handles::create(Context(engine), None, None).handle());
        Ok(())
    })
}

pub(crate) extern "C" fn zeContextDestroy(context: Handle) -> Code {
    release("zeContextDestroy", || {
        handles::get::<Context>(context).destroy()
    })
}
