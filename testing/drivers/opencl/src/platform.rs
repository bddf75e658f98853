//! Platforms, devices and contexts.

use std::sync::Arc;

use simulated_engine::ffi::{In, Out, c_bytes};
use simulated_engine::{
    self as engine, Handle, Switch, handles, identity, memory, pocl, violation,
};

use crate::*;

const PLATFORM: Handle = 0x1000;
const EMPTY_PLATFORM: Handle = 0x1010;
const FIRST_DEVICE: Handle = 0x2000;

const TYPE_DEFAULT: usize = 1 << 0;
const TYPE_GPU: usize = 1 << 2;
pub(crate) const QUEUE_PROFILING: usize = 1 << 1;
pub(crate) const BASE_ALIGN: usize = 128;

pub(crate) struct Context {
    pub engine: Arc<engine::Context>,
    pub device: Handle,
    pub printer: Option<Printer>,
}

/// The callback of `cl_arm_printf`, and its last argument.
pub(crate) type Printer = (extern "C" fn(*const u8, usize, usize, usize), usize);

fn devices() -> Vec<Handle> {
    (FIRST_DEVICE..)
        .take(Switch::Devices.number().unwrap_or(1))
        .collect()
}

fn check_device(device: Handle) {
    if !devices().contains(&device) {
        violation!("{device:#x} is no device");
    }
}

#[unsafe(no_mangle)]
extern "C" fn clGetPlatformIDs(capacity: u32, list: Out<Handle>, count: Out<u32>) -> Code {
    call("clGetPlatformIDs", || {
        let platforms = &[EMPTY_PLATFORM, PLATFORM][usize::from(!Switch::EmptyPlatform.on())..];
        list.offer_all(capacity as usize, platforms);
        count.offer(platforms.len() as u32);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn clGetPlatformInfo(
    platform: Handle,
    name: u32,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Code {
    const PROFILE: u32 = 0x900;
    const VERSION: u32 = 0x901;
    const NAME: u32 = 0x902;
    const VENDOR: u32 = 0x903;
    const EXTENSIONS: u32 = 0x904;
    call("clGetPlatformInfo", || {
        let text = match name {
            PROFILE => "FULL_PROFILE",
            VERSION => "OpenCL 3.0 simulated",
            NAME if platform == EMPTY_PLATFORM => "simulated empty platform",
            NAME => Switch::PlatformName.text().unwrap_or("simulated OpenCL"),
            VENDOR => "polyqueue",
            EXTENSIONS => "",
            _ => return Err(INVALID_VALUE),
        };
        answer(&c_bytes(text), capacity, value, size)
    })
}

#[unsafe(no_mangle)]
extern "C" fn clGetDeviceIDs(
    platform: Handle,
    types: usize,
    capacity: u32,
    list: Out<Handle>,
    count: Out<u32>,
) -> Code {
    call("clGetDeviceIDs", || {
        let (devices, wanted) = (devices(), types & (TYPE_DEFAULT | TYPE_GPU) != 0);
        if platform == EMPTY_PLATFORM || !wanted || engine::initializing() || devices.is_empty() {
            return Err(DEVICE_NOT_FOUND);
        }
        list.offer_all(capacity as usize, &devices);
        count.offer(devices.len() as u32);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn clGetDeviceInfo(
    device: Handle,
    name: u32,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Code {
    const TYPE: u32 = 0x1000;
    const MAX_COMPUTE_UNITS: u32 = 0x1002;
    const MAX_WORK_GROUP_SIZE: u32 = 0x1004;
    const MAX_WORK_ITEM_SIZES: u32 = 0x1005;
    const ADDRESS_BITS: u32 = 0x100d;
    const MAX_MEM_ALLOC_SIZE: u32 = 0x1010;
    const MEM_BASE_ADDR_ALIGN: u32 = 0x1019;
    const GLOBAL_MEM_SIZE: u32 = 0x101f;
    const LOCAL_MEM_SIZE: u32 = 0x1023;
    const QUEUE_PROPERTIES: u32 = 0x102a;
    const NAME: u32 = 0x102b;
    const VENDOR: u32 = 0x102c;
    const DRIVER_VERSION: u32 = 0x102d;
    const VERSION: u32 = 0x102f;
    const EXTENSIONS: u32 = 0x1030;
    const DEVICE_PLATFORM: u32 = 0x1031;
    const HOST_UNIFIED_MEMORY: u32 = 0x1035;
    const SVM_CAPABILITIES: u32 = 0x1053;
    const IL_VERSION: u32 = 0x105b;
    const UUID_KHR: u32 = 0x106a;
    const PCI_BUS_INFO_KHR: u32 = 0x410f;
    const SVM_COARSE: usize = 1 << 0;
    const SVM_FINE_WITH_ATOMICS: usize = 1 << 1 | 1 << 3;
    call("clGetDeviceInfo", || {
        check_device(device);
        let index = device - FIRST_DEVICE;
        let bytes = match name {
            TYPE => ulong(TYPE_GPU),
            MAX_COMPUTE_UNITS => uint(2),
            MAX_WORK_GROUP_SIZE => ulong(pocl::MAX_GROUP_SIZE),
            MAX_WORK_ITEM_SIZES => ulong(pocl::MAX_GROUP_SIZE).repeat(3),
            MAX_MEM_ALLOC_SIZE => ulong(memory::max_allocation()),
            MEM_BASE_ADDR_ALIGN => uint(8 * BASE_ALIGN as u32),
            GLOBAL_MEM_SIZE => ulong(memory::capacity()),
            LOCAL_MEM_SIZE => ulong(pocl::LOCAL_MEMORY),
            QUEUE_PROPERTIES if Switch::NoProfiling.on() => ulong(0),
            QUEUE_PROPERTIES => ulong(QUEUE_PROFILING),
            NAME => c_bytes(&format!("simulated OpenCL GPU {index}")),
            VENDOR => c_bytes("polyqueue"),
            DRIVER_VERSION if Switch::Release.on() => c_bytes("3.0"),
            DRIVER_VERSION => c_bytes(env!("CARGO_PKG_VERSION")),
            VERSION => c_bytes(&format!(
                "OpenCL 3.0 {}",
                Switch::Release.text().unwrap_or("simulated")
            )),
            ADDRESS_BITS => uint(Switch::AddressBits.number().unwrap_or(64) as u32),
            EXTENSIONS => [own_extensions().into_bytes(), pocl::device_info(name)?].concat(),
            UUID_KHR => identity::uuid(index).ok_or(INVALID_VALUE)?.into(),
            PCI_BUS_INFO_KHR => {
                let address = identity::pci_address(index).ok_or(INVALID_VALUE)?;
                address.map(uint).concat()
            }
            DEVICE_PLATFORM => ulong(PLATFORM),
            HOST_UNIFIED_MEMORY => uint(Switch::Integrated.on().into()),
            SVM_CAPABILITIES if Switch::NoCoherentMemory.on() => ulong(SVM_COARSE),
            SVM_CAPABILITIES => ulong(SVM_COARSE | SVM_FINE_WITH_ATOMICS),
            IL_VERSION => c_bytes(""),
            _ => pocl::device_info(name)?,
        };
        answer(&bytes, capacity, value, size)
    })
}

/// Those that it has beyond PoCL's, each with a blank behind it.
fn own_extensions() -> String {
    let mut list = String::new();
    if Switch::HeldPrintf.on() {
        list += "cl_arm_printf ";
    }
    if !Switch::NoIdentifiers.on() {
        list += "cl_khr_device_uuid cl_khr_pci_bus_info ";
    }
    list
}

fn printer(properties: &In<usize>, data: usize) -> Result<Option<Printer>> {
    const PRINTF_CALLBACK_ARM: usize = 0x40b0;
    if properties.is_null() {
        return Ok(None);
    }
    let mut pairs = properties.until_zero().chunks(2);
    match pairs.find(|pair| pair[0] == PRINTF_CALLBACK_ARM) {
        None => Ok(None),
        Some(&[_, callback]) if Switch::HeldPrintf.on() => {
            // SAFETY: the extension has the caller pass a function of this type.
            Ok(Some(unsafe {
                (
                    std::mem::transmute::<usize, extern "C" fn(_, _, _, _)>(callback),
                    data,
                )
            }))
        }
        Some(_) => Err(INVALID_PROPERTY),
    }
}

#[unsafe(no_mangle)]
extern "C" fn clCreateContext(
    properties: In<usize>,
    count: u32,
    devices: In<Handle>,
    _notify: usize,
    data: usize,
    status: Out<Code>,
) -> Handle {
    create("clCreateContext", status, || {
        let &[device] = devices.slice(count as usize) else {
            return Err(INVALID_VALUE);
        };
        check_device(device);
        let context = Context {
            engine: Arc::default(),
            device,
            printer: printer(&properties, data)?,
        };
        Ok(handles::create(context, None, None).handle())
    })
}

#[unsafe(no_mangle)]
extern "C" fn clRetainContext(context: Handle) -> Code {
    retain::<Context>("clRetainContext", context)
}

#[unsafe(no_mangle)]
extern "C" fn clReleaseContext(context: Handle) -> Code {
    release("clReleaseContext", || {
        handles::get::<Context>(context).release();
    })
}
