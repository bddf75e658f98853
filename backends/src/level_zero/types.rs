//! The types and constants of Intel's headers that the backend uses, under their C names.
#![allow(non_camel_case_types, non_snake_case)]

use std::ffi::{c_char, c_void};

use super::declare::{constants, handles, results, structs};

handles! {
    ze_driver_handle_t ze_device_handle_t ze_context_handle_t ze_command_list_handle_t
    ze_event_pool_handle_t ze_event_handle_t ze_module_handle_t ze_module_build_log_handle_t
    ze_kernel_handle_t
}

constants! {
    ZE_RESULT_SUCCESS: u32 = 0;
    ZE_DEVICE_TYPE_GPU: u32 = 1;
    ZE_INIT_DRIVER_TYPE_FLAG_GPU: u32 = 1;
    ZE_DEVICE_PROPERTY_FLAG_INTEGRATED: u32 = 1;
    ZE_DEVICE_MODULE_FLAG_FP64: u32 = 2;
    ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS: u32 = 4;
    ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT: u32 = 4;
    ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE: u32 = 1;
    ZE_COMMAND_QUEUE_FLAG_IN_ORDER: u32 = 2;
    ZE_COMMAND_QUEUE_FLAG_COPY_OFFLOAD_HINT: u32 = 4;
    ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS: u32 = 2;
    ZE_COMMAND_LIST_FLAG_IN_ORDER: u32 = 8;
    ZE_EVENT_POOL_FLAG_HOST_VISIBLE: u32 = 1;
    ZE_EVENT_SCOPE_FLAG_HOST: u32 = 4;
    ZE_HOST_MEM_ALLOC_FLAG_BIAS_UNCACHED: u32 = 2;
    ZE_MODULE_FORMAT_IL_SPIRV: u32 = 0;
    ZE_MODULE_FORMAT_NATIVE: u32 = 1;
    ZE_API_VERSION_1_2: u32 = 0x1_0002;
    ZE_API_VERSION_1_7: u32 = 0x1_0007;
    ZE_API_VERSION_1_14: u32 = 0x1_000e;

    OCLOC_SUCCESS: i32 = 0;
    OCLOC_BUILD_PROGRAM_FAILURE: i32 = -11;
    OCLOC_COMPILATION_CRASH: i32 = -5152;
}

results! {
    ZE_RESULT_NOT_READY = 1 => Driver;
    ZE_RESULT_ERROR_DEVICE_LOST = 0x7000_0001 => DeviceLost;
    ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY = 0x7000_0002 => OutOfMemory;
    ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY = 0x7000_0003 => OutOfMemory;
    ZE_RESULT_ERROR_MODULE_BUILD_FAILURE = 0x7000_0004 => Build;
    ZE_RESULT_ERROR_MODULE_LINK_FAILURE = 0x7000_0005 => Build;
    ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET = 0x7000_0006 => DeviceLost;
    ZE_RESULT_ERROR_DEVICE_IN_LOW_POWER_STATE = 0x7000_0007 => Driver;
    ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS = 0x7001_0000 => Driver;
    ZE_RESULT_ERROR_NOT_AVAILABLE = 0x7001_0001 => Driver;
    ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE = 0x7002_0000 => Unsupported;
    ZE_RESULT_ERROR_UNINITIALIZED = 0x7800_0001 => Driver;
    ZE_RESULT_ERROR_UNSUPPORTED_VERSION = 0x7800_0002 => Unsupported;
    ZE_RESULT_ERROR_UNSUPPORTED_FEATURE = 0x7800_0003 => Unsupported;
    ZE_RESULT_ERROR_INVALID_ARGUMENT = 0x7800_0004 => Driver;
    ZE_RESULT_ERROR_INVALID_NULL_HANDLE = 0x7800_0005 => Driver;
    ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE = 0x7800_0006 => Driver;
    ZE_RESULT_ERROR_INVALID_NULL_POINTER = 0x7800_0007 => Driver;
    ZE_RESULT_ERROR_INVALID_SIZE = 0x7800_0008 => Driver;
    ZE_RESULT_ERROR_UNSUPPORTED_SIZE = 0x7800_0009 => OutOfMemory;
    ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT = 0x7800_000a => Driver;
    ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT = 0x7800_000b => Driver;
    ZE_RESULT_ERROR_INVALID_ENUMERATION = 0x7800_000c => Unsupported;
    ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION = 0x7800_000d => Unsupported;
    ZE_RESULT_ERROR_INVALID_NATIVE_BINARY = 0x7800_000f => Build;
    ZE_RESULT_ERROR_INVALID_KERNEL_NAME = 0x7800_0011 => Driver;
    ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION = 0x7800_0013 => Driver;
    ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION = 0x7800_0014 => Driver;
    ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX = 0x7800_0015 => Driver;
    ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE = 0x7800_0016 => Driver;
    ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED = 0x7800_0018 => Build;
    ZE_RESULT_ERROR_OVERLAPPING_REGIONS = 0x7800_001a => Driver;
    ZE_RESULT_ERROR_UNKNOWN = 0x7fff_fffe => Driver;
}

structs! {
    struct ze_init_driver_type_desc_t = ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC(0x2_0021) {
        stype: u32, pNext: *const c_void, flags: u32,
    }
    struct ze_driver_properties_t = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES(0x1) {
        stype: u32, pNext: *mut c_void, uuid: [u8; 16], driverVersion: u32,
    }
    struct ze_driver_extension_properties_t { name: [u8; 256], version: u32 }

    // With this tag `timerResolution` is in ticks a second, and not in whole nanoseconds a tick.
    struct ze_device_properties_t = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2(0x2_0006) {
        stype: u32, pNext: *mut c_void, r#type: u32, vendorId: u32, deviceId: u32, flags: u32,
        subdeviceId: u32, coreClockRate: u32, maxMemAllocSize: u64, maxHardwareContexts: u32,
        maxCommandQueuePriority: u32, numThreadsPerEU: u32, physicalEUSimdWidth: u32,
        numEUsPerSubslice: u32, numSubslicesPerSlice: u32, numSlices: u32, timerResolution: u64,
        timestampValidBits: u32, kernelTimestampValidBits: u32, uuid: [u8; 16], name: [u8; 256],
    }
    struct ze_device_compute_properties_t = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES(0x4) {
        stype: u32, pNext: *mut c_void, maxTotalGroupSize: u32,
        maxGroupSizeX: u32, maxGroupSizeY: u32, maxGroupSizeZ: u32,
        maxGroupCountX: u32, maxGroupCountY: u32, maxGroupCountZ: u32,
        maxSharedLocalMemory: u32, numSubGroupSizes: u32, subGroupSizes: [u32; 8],
    }
    struct ze_device_module_properties_t = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES(0x5) {
        stype: u32, pNext: *mut c_void, spirvVersionSupported: u32, flags: u32,
        fp16flags: u32, fp32flags: u32, fp64flags: u32, maxArgumentsSize: u32,
        printfBufferSize: u32, nativeKernelSupported: [u8; 16],
    }
    struct ze_command_queue_group_properties_t
        = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES(0x6) {
        stype: u32, pNext: *mut c_void, flags: u32, maxMemoryFillPatternSize: usize, numQueues: u32,
    }
    struct ze_device_memory_properties_t = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES(0x7) {
        stype: u32, pNext: *mut c_void, flags: u32, maxClockRate: u32, maxBusWidth: u32,
        totalSize: u64, name: [u8; 256],
    }
    struct ze_device_memory_access_properties_t
        = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES(0x8) {
        stype: u32, pNext: *mut c_void, hostAllocCapabilities: u32, deviceAllocCapabilities: u32,
        sharedSingleDeviceAllocCapabilities: u32, sharedCrossDeviceAllocCapabilities: u32,
        sharedSystemAllocCapabilities: u32,
    }
    struct ze_pci_address_ext_t { domain: u32, bus: u32, device: u32, function: u32 }
    struct ze_pci_speed_ext_t { genVersion: i32, width: i32, maxBandwidth: i64 }
    struct ze_pci_ext_properties_t = ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES(0x1_0008) {
        stype: u32, pNext: *mut c_void, address: ze_pci_address_ext_t, maxSpeed: ze_pci_speed_ext_t,
    }

    struct ze_context_desc_t = ZE_STRUCTURE_TYPE_CONTEXT_DESC(0xd) {
        stype: u32, pNext: *const c_void, flags: u32,
    }
    struct ze_command_queue_desc_t = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC(0xe) {
        stype: u32, pNext: *const c_void, ordinal: u32, index: u32, flags: u32, mode: u32,
        priority: u32,
    }
    struct ze_command_list_desc_t = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC(0xf) {
        stype: u32, pNext: *const c_void, commandQueueGroupOrdinal: u32, flags: u32,
    }
    struct ze_event_pool_desc_t = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC(0x10) {
        stype: u32, pNext: *const c_void, flags: u32, count: u32,
    }
    struct ze_event_desc_t = ZE_STRUCTURE_TYPE_EVENT_DESC(0x11) {
        stype: u32, pNext: *const c_void, index: u32, signal: u32, wait: u32,
    }
    struct ze_device_mem_alloc_desc_t = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC(0x15) {
        stype: u32, pNext: *const c_void, flags: u32, ordinal: u32,
    }
    struct ze_host_mem_alloc_desc_t = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC(0x16) {
        stype: u32, pNext: *const c_void, flags: u32,
    }
    struct ze_module_desc_t = ZE_STRUCTURE_TYPE_MODULE_DESC(0x1b) {
        stype: u32, pNext: *const c_void, format: u32, inputSize: usize, pInputModule: *const u8,
        pBuildFlags: *const c_char, pConstants: *const c_void,
    }
    struct ze_kernel_desc_t = ZE_STRUCTURE_TYPE_KERNEL_DESC(0x1d) {
        stype: u32, pNext: *const c_void, flags: u32, pKernelName: *const c_char,
    }
    struct ze_kernel_properties_t = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES(0x1e) {
        stype: u32, pNext: *mut c_void, numKernelArgs: u32,
        requiredGroupSizeX: u32, requiredGroupSizeY: u32, requiredGroupSizeZ: u32,
        requiredNumSubGroups: u32, requiredSubgroupSize: u32, maxSubgroupSize: u32,
        maxNumSubgroups: u32, localMemSize: u32, privateMemSize: u32, spillMemSize: u32,
        uuid: [u8; 32],
    }
    struct ze_group_count_t { groupCountX: u32, groupCountY: u32, groupCountZ: u32 }
    struct ze_copy_region_t {
        originX: u32, originY: u32, originZ: u32, width: u32, height: u32, depth: u32,
    }
}
