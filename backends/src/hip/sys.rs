//! The HIP and CUDA functions and constants that the backend uses, HIP's first.

use std::ffi::{c_char, c_int, c_uint, c_void};

use super::{c_structs, constants};
use crate::table::functions;

/// A `hipError_t`, `CUresult`, `hiprtcResult` or `nvrtcResult`.
pub(super) type Status = c_int;
/// A context, stream, event, module, function, graph or program.
pub(super) type Handle = *mut c_void;
/// A device address: a pointer on HIP and an integer on CUDA, which are passed alike.
pub(super) type Address = u64;

functions! {
    /// What HIP and CUDA have in common.
    struct Runtime {
        init = hipInit | cuInit(flags: c_uint) -> Status;
        get_version = hipRuntimeGetVersion | cuDriverGetVersion(version: *mut c_int) -> Status;
        device_count = hipGetDeviceCount | cuDeviceGetCount(count: *mut c_int) -> Status;
        device_get = hipDeviceGet | cuDeviceGet(device: *mut c_int, ordinal: c_int) -> Status;
        device_name = hipDeviceGetName | cuDeviceGetName(
            name: *mut c_char, capacity: c_int, device: c_int,
        ) -> Status;
        device_memory = hipDeviceTotalMem | cuDeviceTotalMem_v2(
            bytes: *mut usize, device: c_int,
        ) -> Status;
        device_attribute = hipDeviceGetAttribute | cuDeviceGetAttribute(
            value: *mut c_int, attribute: c_int, device: c_int,
        ) -> Status;

        alloc = hipMalloc | cuMemAlloc_v2(address: *mut Address, bytes: usize) -> Status;
        free = hipFree | cuMemFree_v2(address: Address) -> Status;
        memory_info = hipMemGetInfo | cuMemGetInfo_v2(free: *mut usize, total: *mut usize) -> Status;
        host_alloc = hipHostMalloc | cuMemHostAlloc(
            pointer: *mut *mut c_void, bytes: usize, flags: c_uint,
        ) -> Status;
        host_address = hipHostGetDevicePointer | cuMemHostGetDevicePointer_v2(
            address: *mut Address, pointer: *mut c_void, flags: c_uint,
        ) -> Status;
        host_free = hipHostFree | cuMemFreeHost(pointer: *mut c_void) -> Status;

        stream_create = hipStreamCreateWithFlags | cuStreamCreate(
            stream: *mut Handle, flags: c_uint,
        ) -> Status;
        stream_destroy = hipStreamDestroy | cuStreamDestroy_v2(stream: Handle) -> Status;
        stream_query = hipStreamQuery | cuStreamQuery(stream: Handle) -> Status;
        stream_wait_event = hipStreamWaitEvent | cuStreamWaitEvent(
            stream: Handle, event: Handle, flags: c_uint,
        ) -> Status;

        event_create = hipEventCreateWithFlags | cuEventCreate(
            event: *mut Handle, flags: c_uint,
        ) -> Status;
        event_destroy = hipEventDestroy | cuEventDestroy_v2(event: Handle) -> Status;
        event_record = hipEventRecord | cuEventRecord(event: Handle, stream: Handle) -> Status;
        event_query = hipEventQuery | cuEventQuery(event: Handle) -> Status;
        event_elapsed = hipEventElapsedTime | cuEventElapsedTime(
            milliseconds: *mut f32, start: Handle, end: Handle,
        ) -> Status;

        write = hipMemcpyHtoDAsync | cuMemcpyHtoDAsync_v2(
            to: Address, from: *const c_void, len: usize, stream: Handle,
        ) -> Status;
        read = hipMemcpyDtoHAsync | cuMemcpyDtoHAsync_v2(
            to: *mut c_void, from: Address, len: usize, stream: Handle,
        ) -> Status;
        copy = hipMemcpyDtoDAsync | cuMemcpyDtoDAsync_v2(
            to: Address, from: Address, len: usize, stream: Handle,
        ) -> Status;
        fill_8 = hipMemsetD8Async | cuMemsetD8Async(
            to: Address, value: u8, count: usize, stream: Handle,
        ) -> Status;
        fill_16 = hipMemsetD16Async | cuMemsetD16Async(
            to: Address, value: u16, count: usize, stream: Handle,
        ) -> Status;
        fill_32 = hipMemsetD32Async | cuMemsetD32Async(
            to: Address, value: u32, count: usize, stream: Handle,
        ) -> Status;

        module_load = hipModuleLoadData | cuModuleLoadData(
            module: *mut Handle, image: *const c_void,
        ) -> Status;
        module_unload = hipModuleUnload | cuModuleUnload(module: Handle) -> Status;
        module_function = hipModuleGetFunction | cuModuleGetFunction(
            function: *mut Handle, module: Handle, name: *const c_char,
        ) -> Status;
        function_attribute = hipFuncGetAttribute | cuFuncGetAttribute(
            value: *mut c_int, attribute: c_int, function: Handle,
        ) -> Status;
        launch = hipModuleLaunchKernel | cuLaunchKernel(
            function: Handle, groups_x: c_uint, groups_y: c_uint, groups_z: c_uint,
            size_x: c_uint, size_y: c_uint, size_z: c_uint, shared_bytes: c_uint, stream: Handle,
            params: *mut *mut c_void, extra: *mut *mut c_void,
        ) -> Status;
    }

    /// What is asked about another library's memory and streams.
    struct Interop {
        pointer_attribute = hipPointerGetAttribute | cuPointerGetAttribute(
            value: *mut c_void, attribute: c_int, address: Address,
        ) -> Status;
        is_capturing = hipStreamIsCapturing | cuStreamIsCapturing(
            stream: Handle, state: *mut c_int,
        ) -> Status;
        exchange_capture_mode = hipThreadExchangeStreamCaptureMode
            | cuThreadExchangeStreamCaptureMode(mode: *mut c_int) -> Status;
    }

    /// What tells devices apart, from CUDA 11.4.
    struct Identifiers {
        uuid = hipDeviceGetUuid | cuDeviceGetUuid_v2(uuid: *mut c_void, device: c_int) -> Status;
        pci_address = hipDeviceGetPCIBusId | cuDeviceGetPCIBusId(
            address: *mut c_char, capacity: c_int, device: c_int,
        ) -> Status;
    }

    /// Whether a device can use another's memory.
    struct Peers {
        can_reach = hipDeviceCanAccessPeer | cuDeviceCanAccessPeer(
            can: *mut c_int, device: c_int, peer: c_int,
        ) -> Status;
    }

    struct HipPeers {
        enable = hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint) -> Status;
    }

    struct CudaPeers {
        enable = cuCtxEnablePeerAccess(peer: Handle, flags: c_uint) -> Status;
    }

    /// Stream writes, from CUDA 11.7.
    struct StreamWrites {
        write_32 = hipStreamWriteValue32 | cuStreamWriteValue32_v2(
            stream: Handle, to: Address, value: u32, flags: c_uint,
        ) -> Status;
        write_64 = hipStreamWriteValue64 | cuStreamWriteValue64_v2(
            stream: Handle, to: Address, value: u64, flags: c_uint,
        ) -> Status;
    }

    /// Graphs, from CUDA 11.4.
    struct Graphs {
        begin_capture = hipStreamBeginCapture | cuStreamBeginCapture_v2(
            stream: Handle, mode: c_int,
        ) -> Status;
        end_capture = hipStreamEndCapture | cuStreamEndCapture(
            stream: Handle, graph: *mut Handle,
        ) -> Status;
        instantiate = hipGraphInstantiateWithFlags | cuGraphInstantiateWithFlags(
            executable: *mut Handle, graph: Handle, flags: u64,
        ) -> Status;
        launch = hipGraphLaunch | cuGraphLaunch(executable: Handle, stream: Handle) -> Status;
        destroy = hipGraphDestroy | cuGraphDestroy(graph: Handle) -> Status;
        destroy_executable = hipGraphExecDestroy | cuGraphExecDestroy(executable: Handle) -> Status;
    }

    /// Graphs that are made and updated node by node, from CUDA 12.0.
    struct KernelNodes {
        create = hipGraphCreate | cuGraphCreate(graph: *mut Handle, flags: c_uint) -> Status;
        add = hipGraphAddKernelNode | cuGraphAddKernelNode_v2(
            node: *mut Handle, graph: Handle, after: *const Handle, count: usize,
            params: *const c_void,
        ) -> Status;
        update = hipGraphExecKernelNodeSetParams | cuGraphExecKernelNodeSetParams_v2(
            executable: Handle, node: Handle, params: *const c_void,
        ) -> Status;
    }

    /// Edges that let a node start early, from CUDA 12.3.
    struct CudaEdges {
        add = cuGraphAddDependencies_v2(
            graph: Handle, from: *const Handle, to: *const Handle, edges: *const CudaEdge,
            count: usize,
        ) -> Status;
    }

    /// What only HIP has, or has in another shape.
    struct HipOnly {
        error_name = hipGetErrorName(status: Status) -> *const c_char;
        peek_last_error = hipPeekAtLastError() -> Status;
        take_last_error = hipGetLastError() -> Status;
        get_device = hipGetDevice(ordinal: *mut c_int) -> Status;
        set_device = hipSetDevice(ordinal: c_int) -> Status;
        copy_2d = hipMemcpy2DAsync(
            to: Address, to_pitch: usize, from: Address, from_pitch: usize, width: usize,
            rows: usize, direction: c_int, stream: Handle,
        ) -> Status;
    }

    /// The device's properties in the layout of HIP 6 and later, and in that of HIP 5.
    struct HipProperties {
        get = hipGetDevicePropertiesR0600 | hipGetDeviceProperties(
            properties: *mut c_void, ordinal: c_int,
        ) -> Status;
    }

    /// What only CUDA has, or has in another shape.
    struct CudaOnly {
        error_name = cuGetErrorName(status: Status, name: *mut *const c_char) -> Status;
        retain_context = cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int) -> Status;
        release_context = cuDevicePrimaryCtxRelease_v2(device: c_int) -> Status;
        get_context = cuCtxGetCurrent(context: *mut Handle) -> Status;
        set_context = cuCtxSetCurrent(context: Handle) -> Status;
        context_device = cuCtxGetDevice(device: *mut c_int) -> Status;
        stream_context = cuStreamGetCtx(stream: Handle, context: *mut Handle) -> Status;
        event_synchronize = cuEventSynchronize(event: Handle) -> Status;
        set_function_attribute = cuFuncSetAttribute(
            function: Handle, attribute: c_int, value: c_int,
        ) -> Status;
        copy_2d = cuMemcpy2DAsync_v2(copy: *const CudaCopy2d, stream: Handle) -> Status;
        module_load = cuModuleLoadDataEx(
            module: *mut Handle, image: *const c_void, count: c_uint, options: *mut c_int,
            values: *mut *mut c_void,
        ) -> Status;
    }

    /// Ends a function's lazy loading, from CUDA 12.4.
    struct CudaLoad {
        load_function = cuFuncLoad(function: Handle) -> Status;
    }

    /// A launch with attributes, from CUDA 11.8.
    struct CudaLaunch {
        launch = cuLaunchKernelEx(
            config: *const CudaLaunchConfig, function: Handle, params: *mut *mut c_void,
            extra: *mut *mut c_void,
        ) -> Status;
    }

    /// The run-time compiler.
    struct Rtc {
        version = hiprtcVersion | nvrtcVersion(major: *mut c_int, minor: *mut c_int) -> Status;
        error_name = hiprtcGetErrorString | nvrtcGetErrorString(status: Status) -> *const c_char;
        create = hiprtcCreateProgram | nvrtcCreateProgram(
            program: *mut Handle, source: *const c_char, name: *const c_char, header_count: c_int,
            headers: *const *const c_char, header_names: *const *const c_char,
        ) -> Status;
        destroy = hiprtcDestroyProgram | nvrtcDestroyProgram(program: *mut Handle) -> Status;
        compile = hiprtcCompileProgram | nvrtcCompileProgram(
            program: Handle, count: c_int, options: *const *const c_char,
        ) -> Status;
        log_size = hiprtcGetProgramLogSize | nvrtcGetProgramLogSize(
            program: Handle, size: *mut usize,
        ) -> Status;
        log = hiprtcGetProgramLog | nvrtcGetProgramLog(program: Handle, log: *mut c_char) -> Status;
        code_size = hiprtcGetCodeSize | nvrtcGetCUBINSize(
            program: Handle, size: *mut usize,
        ) -> Status;
        code = hiprtcGetCode | nvrtcGetCUBIN(program: Handle, code: *mut c_char) -> Status;
    }

    /// What only NVRTC has.
    struct NvrtcOnly {
        architecture_count = nvrtcGetNumSupportedArchs(count: *mut c_int) -> Status;
        architectures = nvrtcGetSupportedArchs(architectures: *mut c_int) -> Status;
        ptx_size = nvrtcGetPTXSize(program: Handle, size: *mut usize) -> Status;
        ptx = nvrtcGetPTX(program: Handle, ptx: *mut c_char) -> Status;
    }
}

c_structs! {
    CudaCopy2d = CUDA_MEMCPY2D {
        from_x = srcXInBytes: usize,
        from_y = srcY: usize,
        from_kind = srcMemoryType: c_int,
        from_host = srcHost: *const c_void,
        from = srcDevice: Address,
        from_array = srcArray: Handle,
        from_pitch = srcPitch: usize,
        to_x = dstXInBytes: usize,
        to_y = dstY: usize,
        to_kind = dstMemoryType: c_int,
        to_host = dstHost: *mut c_void,
        to = dstDevice: Address,
        to_array = dstArray: Handle,
        to_pitch = dstPitch: usize,
        width = WidthInBytes: usize,
        rows = Height: usize,
    }

    CudaLaunchConfig = CUlaunchConfig {
        groups_x = gridDimX: c_uint,
        groups_y = gridDimY: c_uint,
        groups_z = gridDimZ: c_uint,
        size_x = blockDimX: c_uint,
        size_y = blockDimY: c_uint,
        size_z = blockDimZ: c_uint,
        shared_bytes = sharedMemBytes: c_uint,
        stream = hStream: Handle,
        attributes = attrs: *mut c_void,
        attribute_count = numAttrs: c_uint,
    }

    CudaKernelNode = CUDA_KERNEL_NODE_PARAMS_v2 {
        function = func: Handle,
        groups_x = gridDimX: c_uint,
        groups_y = gridDimY: c_uint,
        groups_z = gridDimZ: c_uint,
        size_x = blockDimX: c_uint,
        size_y = blockDimY: c_uint,
        size_z = blockDimZ: c_uint,
        shared_bytes = sharedMemBytes: c_uint,
        params = kernelParams: *mut *mut c_void,
        extra = extra: *mut *mut c_void,
        kernel = kern: Handle,
        context = ctx: Handle,
    }

    CudaEdge = CUgraphEdgeData {
        from_port = from_port: u8,
        to_port = to_port: u8,
        kind = type: u8,
        reserved = reserved: [u8; 5],
    }

    HipKernelNode = hipKernelNodeParams {
        size = blockDim: [c_uint; 3],
        extra = extra: *mut *mut c_void,
        function = func: Handle,
        groups = gridDim: [c_uint; 3],
        params = kernelParams: *mut *mut c_void,
        shared_bytes = sharedMemBytes: c_uint,
    }
}

constants! {
    SUCCESS: Status = 0, "hipSuccess" | "CUDA_SUCCESS";
    INVALID_VALUE: Status = 1, "hipErrorInvalidValue" | "CUDA_ERROR_INVALID_VALUE";
    OUT_OF_MEMORY: Status = 2, "hipErrorOutOfMemory" | "CUDA_ERROR_OUT_OF_MEMORY";
    DEINITIALIZED: Status = 4, "hipErrorDeinitialized" | "CUDA_ERROR_DEINITIALIZED";
    STUB_LIBRARY: Status = 34, "CUDA_ERROR_STUB_LIBRARY";
    NO_DEVICE: Status = 100, "hipErrorNoDevice" | "CUDA_ERROR_NO_DEVICE";
    INVALID_DEVICE: Status = 101, "hipErrorInvalidDevice" | "CUDA_ERROR_INVALID_DEVICE";
    INVALID_IMAGE: Status = 200, "hipErrorInvalidImage" | "CUDA_ERROR_INVALID_IMAGE";
    INVALID_CONTEXT: Status = 201, "hipErrorInvalidContext" | "CUDA_ERROR_INVALID_CONTEXT";
    WRONG_TARGET: Status = 209, "hipErrorNoBinaryForGpu" | "CUDA_ERROR_NO_BINARY_FOR_GPU";
    BAD_MEMORY: Status = 214, "hipErrorECCNotCorrectable" | "CUDA_ERROR_ECC_UNCORRECTABLE";
    INVALID_PTX: Status = 218, "hipErrorInvalidKernelFile" | "CUDA_ERROR_INVALID_PTX";
    BAD_LINK: Status = 220, "CUDA_ERROR_NVLINK_UNCORRECTABLE";
    NEWER_PTX: Status = 222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION";
    CONTAINED: Status = 226, "CUDA_ERROR_CONTAINED";
    INVALID_SOURCE: Status = 300, "hipErrorInvalidSource" | "CUDA_ERROR_INVALID_SOURCE";
    NOT_FOUND: Status = 500, "hipErrorNotFound" | "CUDA_ERROR_NOT_FOUND";
    NOT_READY: Status = 600, "hipErrorNotReady" | "CUDA_ERROR_NOT_READY";
    ILLEGAL_ADDRESS: Status = 700, "hipErrorIllegalAddress" | "CUDA_ERROR_ILLEGAL_ADDRESS";
    WATCHDOG: Status = 702, "hipErrorLaunchTimeOut" | "CUDA_ERROR_LAUNCH_TIMEOUT";
    PEER_ENABLED: Status = 704,
        "hipErrorPeerAccessAlreadyEnabled" | "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED";
    CONTEXT_DESTROYED: Status = 709,
        "hipErrorContextIsDestroyed" | "CUDA_ERROR_CONTEXT_IS_DESTROYED";
    ASSERTION: Status = 710, "hipErrorAssert" | "CUDA_ERROR_ASSERT";
    /// The first of the kernel faults that end with `LAUNCH_FAILED`.
    STACK_FAULT: Status = 714, "CUDA_ERROR_HARDWARE_STACK_ERROR";
    LAUNCH_FAILED: Status = 719, "hipErrorLaunchFailure" | "CUDA_ERROR_LAUNCH_FAILED";
    NOT_SUPPORTED: Status = 801, "hipErrorNotSupported" | "CUDA_ERROR_NOT_SUPPORTED";
    DRIVER_MISMATCH: Status = 803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH";
    /// The first of the capture errors that end with `CAPTURE_WRONG_THREAD`.
    CAPTURE_UNSUPPORTED: Status = 900,
        "hipErrorStreamCaptureUnsupported" | "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED";
    CAPTURE_IMPLICIT: Status = 906,
        "hipErrorStreamCaptureImplicit" | "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT";
    CAPTURE_WRONG_THREAD: Status = 908,
        "hipErrorStreamCaptureWrongThread" | "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD";

    RTC_OUT_OF_MEMORY: Status = 1, "HIPRTC_ERROR_OUT_OF_MEMORY" | "NVRTC_ERROR_OUT_OF_MEMORY";
    RTC_COMPILATION: Status = 6, "HIPRTC_ERROR_COMPILATION" | "NVRTC_ERROR_COMPILATION";

    MAX_GROUP_SIZE: [c_int; 2] = [56, 1],
        "hipDeviceAttributeMaxThreadsPerBlock" | "CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK";
    MAX_GROUP_X: [c_int; 2] = [26, 2],
        "hipDeviceAttributeMaxBlockDimX" | "CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X";
    MAX_GROUP_Y: [c_int; 2] = [27, 3],
        "hipDeviceAttributeMaxBlockDimY" | "CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y";
    MAX_GROUP_Z: [c_int; 2] = [28, 4],
        "hipDeviceAttributeMaxBlockDimZ" | "CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z";
    MAX_GRID_X: [c_int; 2] = [29, 5],
        "hipDeviceAttributeMaxGridDimX" | "CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X";
    MAX_GRID_Y: [c_int; 2] = [30, 6],
        "hipDeviceAttributeMaxGridDimY" | "CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y";
    MAX_GRID_Z: [c_int; 2] = [31, 7],
        "hipDeviceAttributeMaxGridDimZ" | "CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z";
    /// What a block can have, which on CUDA a function must ask for.
    LOCAL_MEMORY: [c_int; 2] = [74, 97],
        "hipDeviceAttributeMaxSharedMemoryPerBlock"
        | "CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN";
    COMPUTE_UNITS: [c_int; 2] = [63, 16],
        "hipDeviceAttributeMultiprocessorCount" | "CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT";
    INTEGRATED: [c_int; 2] = [16, 18],
        "hipDeviceAttributeIntegrated" | "CU_DEVICE_ATTRIBUTE_INTEGRATED";
    MAPS_HOST_MEMORY: [c_int; 2] = [3, 19],
        "hipDeviceAttributeCanMapHostMemory" | "CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY";
    CUDA_MAJOR: c_int = 75, "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR";
    CUDA_MINOR: c_int = 76, "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR";
    CUDA_WRITES_64: c_int = 122, "CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS";
    UUID_SIZE: usize = 16, "sizeof(hipUUID)" | "sizeof(CUuuid)";
    /// These two are indexed like `HipProperties`.
    HIP_PROPERTIES_SIZE: [usize; 2] = [1472, 792],
        "sizeof(hipDeviceProp_tR0600)" | "sizeof(hipDeviceProp_tR0000)";
    HIP_TARGET_OFFSET: [usize; 2] = [1160, 396],
        "offsetof(hipDeviceProp_tR0600, gcnArchName)"
        | "offsetof(hipDeviceProp_tR0000, gcnArchName)";

    FUNCTION_MAX_GROUP_SIZE: c_int = 0,
        "HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK" | "CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK";
    FUNCTION_LOCAL_MEMORY: c_int = 1,
        "HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES" | "CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES";
    CUDA_MOST_DYNAMIC_LOCAL_MEMORY: c_int = 8, "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES";

    HOST_PINNED: c_uint = 1, "hipHostMallocPortable" | "CU_MEMHOSTALLOC_PORTABLE";
    /// HIP's portable memory is not coherent unless it is asked to be.
    HOST_COHERENT: [c_uint; 2] = [0x4000_0003, 3],
        "hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent"
        | "CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP";
    STREAM_NON_BLOCKING: c_uint = 1, "hipStreamNonBlocking" | "CU_STREAM_NON_BLOCKING";
    /// A HIP event releases writes only to the device unless it is asked for more.
    EVENT_SEEN_BY_HOST: [c_uint; 2] = [0x8000_0000, 0],
        "hipEventReleaseToSystem" | "CU_EVENT_DEFAULT";
    EVENT_UNTIMED: c_uint = 2, "hipEventDisableTiming" | "CU_EVENT_DISABLE_TIMING";
    CAPTURE_RELAXED: c_int = 2, "hipStreamCaptureModeRelaxed" | "CU_STREAM_CAPTURE_MODE_RELAXED";
    NOT_CAPTURING: c_int = 0, "hipStreamCaptureStatusNone" | "CU_STREAM_CAPTURE_STATUS_NONE";
    POINTER_DEVICE: c_int = 9,
        "HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL" | "CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL";
    HIP_DEVICE_TO_DEVICE: c_int = 3, "hipMemcpyDeviceToDevice";
    CUDA_DEVICE_MEMORY: c_int = 2, "CU_MEMORYTYPE_DEVICE";
    CUDA_EARLY_START: c_uint = 6, "CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION";
    CUDA_EARLY_PORT: c_uint = 1, "CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC";
    CUDA_EARLY_EDGE: c_uint = 1, "CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC";
    CUDA_ATTRIBUTE_SIZE: usize = 72, "sizeof(CUlaunchAttribute)";
    CUDA_ATTRIBUTE_VALUE: usize = 8, "offsetof(CUlaunchAttribute, value)";
    CUDA_ERROR_LOG: c_int = 5, "CU_JIT_ERROR_LOG_BUFFER";
    CUDA_ERROR_LOG_SIZE: c_int = 6, "CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES";
}
