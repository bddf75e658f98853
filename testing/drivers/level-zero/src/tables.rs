//! The dispatch tables that the loader asks for. An index is a member's place in `ze_ddi.h`.

use crate::{Code, device, driver, event, list, memory, module};

macro_rules! tables {
    ($($table:ident { $($index:literal => $function:path,)* })*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $table(_version: u32, table: *mut *const ()) -> Code {
            // SAFETY: a loader of version 1.10 or later passes a table with these members.
            $(unsafe { table.add($index).write($function as *const ()) };)*
            0
        }
    )*};
}

tables! {
    zeGetGlobalProcAddrTable {
        0 => driver::zeInit,
        1 => driver::zeInitDrivers,
    }
    zeGetDriverProcAddrTable {
        0 => driver::zeDriverGet,
        1 => driver::zeDriverGetApiVersion,
        2 => driver::zeDriverGetProperties,
        4 => driver::zeDriverGetExtensionProperties,
    }
    zeGetDeviceProcAddrTable {
        0 => driver::zeDeviceGet,
        2 => device::zeDeviceGetProperties,
        3 => device::zeDeviceGetComputeProperties,
        4 => device::zeDeviceGetModuleProperties,
        5 => device::zeDeviceGetCommandQueueGroupProperties,
        6 => device::zeDeviceGetMemoryProperties,
        7 => device::zeDeviceGetMemoryAccessProperties,
        13 => driver::zeDeviceGetStatus,
        17 => device::zeDevicePciGetPropertiesExt,
    }
    zeGetContextProcAddrTable {
        0 => driver::zeContextCreate,
        1 => driver::zeContextDestroy,
        4 => memory::zeContextMakeMemoryResident,
    }
    zeGetCommandListProcAddrTable {
        0 => list::zeCommandListCreate,
        1 => list::zeCommandListCreateImmediate,
        2 => list::zeCommandListDestroy,
        3 => list::zeCommandListClose,
        5 => device::zeCommandListAppendWriteGlobalTimestamp,
        6 => list::zeCommandListAppendBarrier,
        8 => memory::zeCommandListAppendMemoryCopy,
        9 => memory::zeCommandListAppendMemoryFill,
        10 => memory::zeCommandListAppendMemoryCopyRegion,
        18 => list::zeCommandListAppendSignalEvent,
        22 => module::zeCommandListAppendLaunchKernel,
        28 => list::zeCommandListHostSynchronize,
    }
    zeGetCommandListExpProcAddrTable {
        1 => list::zeCommandListImmediateAppendCommandListsExp,
    }
    zeGetMemProcAddrTable {
        1 => memory::zeMemAllocDevice,
        2 => memory::zeMemAllocHost,
        3 => memory::zeMemFree,
        5 => memory::zeMemGetAddressRange,
    }
    zeGetEventPoolProcAddrTable {
        0 => event::zeEventPoolCreate,
        1 => event::zeEventPoolDestroy,
    }
    zeGetEventProcAddrTable {
        0 => event::zeEventCreate,
        1 => event::zeEventDestroy,
        2 => event::zeEventHostSignal,
        3 => event::zeEventHostSynchronize,
        5 => event::zeEventHostReset,
    }
    zeGetModuleProcAddrTable {
        0 => module::zeModuleCreate,
        1 => module::zeModuleDestroy,
        3 => module::zeModuleGetNativeBinary,
    }
    zeGetModuleBuildLogProcAddrTable {
        0 => module::zeModuleBuildLogDestroy,
        1 => module::zeModuleBuildLogGetString,
    }
    zeGetKernelProcAddrTable {
        0 => module::zeKernelCreate,
        1 => module::zeKernelDestroy,
        3 => module::zeKernelSetGroupSize,
        6 => module::zeKernelSetArgumentValue,
        10 => module::zeKernelGetProperties,
    }
}
