//! The functions of the Level Zero loader, and of Intel's offline compiler, that the backend calls.

use std::ffi::{c_char, c_int, c_void};

use super::types::*;
use crate::table::functions;

functions! {
    /// Level Zero 1.0.
    struct Core {
        init = zeInit(flags: u32) -> ze_result_t;
        driver_get = zeDriverGet(count: *mut u32, drivers: *mut ze_driver_handle_t) -> ze_result_t;
        driver_api_version = zeDriverGetApiVersion(
            driver: ze_driver_handle_t, version: *mut u32,
        ) -> ze_result_t;
        driver_properties = zeDriverGetProperties(
            driver: ze_driver_handle_t, properties: *mut ze_driver_properties_t,
        ) -> ze_result_t;
        driver_extensions = zeDriverGetExtensionProperties(
            driver: ze_driver_handle_t, count: *mut u32,
            extensions: *mut ze_driver_extension_properties_t,
        ) -> ze_result_t;

        device_get = zeDeviceGet(
            driver: ze_driver_handle_t, count: *mut u32, devices: *mut ze_device_handle_t,
        ) -> ze_result_t;
        device_properties = zeDeviceGetProperties(
            device: ze_device_handle_t, properties: *mut ze_device_properties_t,
        ) -> ze_result_t;
        device_compute = zeDeviceGetComputeProperties(
            device: ze_device_handle_t, properties: *mut ze_device_compute_properties_t,
        ) -> ze_result_t;
        device_modules = zeDeviceGetModuleProperties(
            device: ze_device_handle_t, properties: *mut ze_device_module_properties_t,
        ) -> ze_result_t;
        device_queue_groups = zeDeviceGetCommandQueueGroupProperties(
            device: ze_device_handle_t, count: *mut u32,
            groups: *mut ze_command_queue_group_properties_t,
        ) -> ze_result_t;
        device_memories = zeDeviceGetMemoryProperties(
            device: ze_device_handle_t, count: *mut u32,
            memories: *mut ze_device_memory_properties_t,
        ) -> ze_result_t;
        device_memory_access = zeDeviceGetMemoryAccessProperties(
            device: ze_device_handle_t, properties: *mut ze_device_memory_access_properties_t,
        ) -> ze_result_t;
        device_status = zeDeviceGetStatus(device: ze_device_handle_t) -> ze_result_t;

        context_create = zeContextCreate(
            driver: ze_driver_handle_t, description: *const ze_context_desc_t,
            context: *mut ze_context_handle_t,
        ) -> ze_result_t;
        context_destroy = zeContextDestroy(context: ze_context_handle_t) -> ze_result_t;
        make_resident = zeContextMakeMemoryResident(
            context: ze_context_handle_t, device: ze_device_handle_t, memory: *mut c_void,
            size: usize,
        ) -> ze_result_t;
        alloc_device = zeMemAllocDevice(
            context: ze_context_handle_t, description: *const ze_device_mem_alloc_desc_t,
            size: usize, alignment: usize, device: ze_device_handle_t, memory: *mut *mut c_void,
        ) -> ze_result_t;
        alloc_host = zeMemAllocHost(
            context: ze_context_handle_t, description: *const ze_host_mem_alloc_desc_t,
            size: usize, alignment: usize, memory: *mut *mut c_void,
        ) -> ze_result_t;
        address_range = zeMemGetAddressRange(
            context: ze_context_handle_t, memory: *const c_void, base: *mut *mut c_void,
            size: *mut usize,
        ) -> ze_result_t;
        free = zeMemFree(context: ze_context_handle_t, memory: *mut c_void) -> ze_result_t;

        list_create = zeCommandListCreate(
            context: ze_context_handle_t, device: ze_device_handle_t,
            description: *const ze_command_list_desc_t, list: *mut ze_command_list_handle_t,
        ) -> ze_result_t;
        list_create_immediate = zeCommandListCreateImmediate(
            context: ze_context_handle_t, device: ze_device_handle_t,
            description: *const ze_command_queue_desc_t, list: *mut ze_command_list_handle_t,
        ) -> ze_result_t;
        list_close = zeCommandListClose(list: ze_command_list_handle_t) -> ze_result_t;
        list_destroy = zeCommandListDestroy(list: ze_command_list_handle_t) -> ze_result_t;
        append_barrier = zeCommandListAppendBarrier(
            list: ze_command_list_handle_t,
            signal: ze_event_handle_t, wait_count: u32, waits: *mut ze_event_handle_t,
        ) -> ze_result_t;
        append_timestamp = zeCommandListAppendWriteGlobalTimestamp(
            list: ze_command_list_handle_t, to: *mut u64,
            signal: ze_event_handle_t, wait_count: u32, waits: *mut ze_event_handle_t,
        ) -> ze_result_t;
        append_copy = zeCommandListAppendMemoryCopy(
            list: ze_command_list_handle_t, to: *mut c_void, from: *const c_void, size: usize,
            signal: ze_event_handle_t, wait_count: u32, waits: *mut ze_event_handle_t,
        ) -> ze_result_t;
        append_copy_region = zeCommandListAppendMemoryCopyRegion(
            list: ze_command_list_handle_t,
            to: *mut c_void, to_region: *const ze_copy_region_t, to_pitch: u32, to_slice: u32,
            from: *const c_void, from_region: *const ze_copy_region_t, from_pitch: u32,
            from_slice: u32,
            signal: ze_event_handle_t, wait_count: u32, waits: *mut ze_event_handle_t,
        ) -> ze_result_t;
        append_fill = zeCommandListAppendMemoryFill(
            list: ze_command_list_handle_t, to: *mut c_void, pattern: *const c_void,
            pattern_size: usize, size: usize,
            signal: ze_event_handle_t, wait_count: u32, waits: *mut ze_event_handle_t,
        ) -> ze_result_t;
        append_launch = zeCommandListAppendLaunchKernel(
            list: ze_command_list_handle_t, kernel: ze_kernel_handle_t,
            groups: *const ze_group_count_t,
            signal: ze_event_handle_t, wait_count: u32, waits: *mut ze_event_handle_t,
        ) -> ze_result_t;

        event_pool_create = zeEventPoolCreate(
            context: ze_context_handle_t, description: *const ze_event_pool_desc_t,
            device_count: u32, devices: *mut ze_device_handle_t, pool: *mut ze_event_pool_handle_t,
        ) -> ze_result_t;
        event_pool_destroy = zeEventPoolDestroy(pool: ze_event_pool_handle_t) -> ze_result_t;
        event_create = zeEventCreate(
            pool: ze_event_pool_handle_t, description: *const ze_event_desc_t,
            event: *mut ze_event_handle_t,
        ) -> ze_result_t;
        event_destroy = zeEventDestroy(event: ze_event_handle_t) -> ze_result_t;
        event_reset = zeEventHostReset(event: ze_event_handle_t) -> ze_result_t;
        event_synchronize = zeEventHostSynchronize(
            event: ze_event_handle_t, nanoseconds: u64,
        ) -> ze_result_t;

        module_create = zeModuleCreate(
            context: ze_context_handle_t, device: ze_device_handle_t,
            description: *const ze_module_desc_t, module: *mut ze_module_handle_t,
            log: *mut ze_module_build_log_handle_t,
        ) -> ze_result_t;
        module_destroy = zeModuleDestroy(module: ze_module_handle_t) -> ze_result_t;
        module_binary = zeModuleGetNativeBinary(
            module: ze_module_handle_t, size: *mut usize, binary: *mut u8,
        ) -> ze_result_t;
        log_text = zeModuleBuildLogGetString(
            log: ze_module_build_log_handle_t, size: *mut usize, text: *mut c_char,
        ) -> ze_result_t;
        log_destroy = zeModuleBuildLogDestroy(log: ze_module_build_log_handle_t) -> ze_result_t;

        kernel_create = zeKernelCreate(
            module: ze_module_handle_t, description: *const ze_kernel_desc_t,
            kernel: *mut ze_kernel_handle_t,
        ) -> ze_result_t;
        kernel_destroy = zeKernelDestroy(kernel: ze_kernel_handle_t) -> ze_result_t;
        kernel_properties = zeKernelGetProperties(
            kernel: ze_kernel_handle_t, properties: *mut ze_kernel_properties_t,
        ) -> ze_result_t;
        kernel_set_group = zeKernelSetGroupSize(
            kernel: ze_kernel_handle_t, x: u32, y: u32, z: u32,
        ) -> ze_result_t;
        kernel_set_argument = zeKernelSetArgumentValue(
            kernel: ze_kernel_handle_t, index: u32, size: usize, value: *const c_void,
        ) -> ze_result_t;
    }

    /// From Level Zero 1.3.
    struct Pci {
        properties = zeDevicePciGetPropertiesExt(
            device: ze_device_handle_t, properties: *mut ze_pci_ext_properties_t,
        ) -> ze_result_t;
    }

    /// From Level Zero 1.6.
    struct ListWait {
        synchronize = zeCommandListHostSynchronize(
            list: ze_command_list_handle_t, nanoseconds: u64,
        ) -> ze_result_t;
    }

    /// From Level Zero 1.9.
    struct Replay {
        append_lists = zeCommandListImmediateAppendCommandListsExp(
            immediate: ze_command_list_handle_t, count: u32, lists: *mut ze_command_list_handle_t,
            signal: ze_event_handle_t, wait_count: u32, waits: *mut ze_event_handle_t,
        ) -> ze_result_t;
    }

    /// From Level Zero 1.10.
    struct Drivers {
        init = zeInitDrivers(
            count: *mut u32, drivers: *mut ze_driver_handle_t,
            description: *mut ze_init_driver_type_desc_t,
        ) -> ze_result_t;
    }

    /// Intel's `libocloc`.
    struct Ocloc {
        invoke = oclocInvoke(
            argument_count: u32, arguments: *mut *const c_char,
            source_count: u32, sources: *mut *const u8, source_sizes: *const u64,
            source_names: *mut *const c_char,
            header_count: u32, headers: *mut *const u8, header_sizes: *const u64,
            header_names: *mut *const c_char,
            output_count: *mut u32, outputs: *mut *mut *mut u8, output_sizes: *mut *mut u64,
            output_names: *mut *mut *mut c_char,
        ) -> c_int;
        free_output = oclocFreeOutput(
            count: *mut u32, outputs: *mut *mut *mut u8, sizes: *mut *mut u64,
            names: *mut *mut *mut c_char,
        ) -> c_int;
    }
}
