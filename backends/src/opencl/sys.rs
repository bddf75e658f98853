//! The OpenCL functions that the backend calls.

use std::ffi::{c_char, c_void};

use opencl_sys::{
    cl_bitfield, cl_bool, cl_command_queue, cl_context, cl_context_properties, cl_device_id,
    cl_event, cl_int, cl_kernel, cl_mem, cl_platform_id, cl_program, cl_uint,
};

use crate::table::functions;

functions! {
    /// OpenCL 1.2.
    struct Core {
        get_platform_ids = clGetPlatformIDs(
            capacity: cl_uint, platforms: *mut cl_platform_id, count: *mut cl_uint,
        ) -> cl_int;
        get_platform_info = clGetPlatformInfo(
            platform: cl_platform_id, name: cl_uint, capacity: usize, value: *mut c_void,
            size: *mut usize,
        ) -> cl_int;
        get_device_ids = clGetDeviceIDs(
            platform: cl_platform_id, kind: cl_bitfield, capacity: cl_uint,
            devices: *mut cl_device_id, count: *mut cl_uint,
        ) -> cl_int;
        get_device_info = clGetDeviceInfo(
            device: cl_device_id, name: cl_uint, capacity: usize, value: *mut c_void,
            size: *mut usize,
        ) -> cl_int;
        create_context = clCreateContext(
            properties: *const cl_context_properties, count: cl_uint, devices: *const cl_device_id,
            notify: *const c_void, user_data: *mut c_void, status: *mut cl_int,
        ) -> cl_context;
        retain_context = clRetainContext(context: cl_context) -> cl_int;
        release_context = clReleaseContext(context: cl_context) -> cl_int;

        create_queue = clCreateCommandQueue(
            context: cl_context, device: cl_device_id, properties: cl_bitfield,
            status: *mut cl_int,
        ) -> cl_command_queue;
        get_queue_info = clGetCommandQueueInfo(
            queue: cl_command_queue, name: cl_uint, capacity: usize, value: *mut c_void,
            size: *mut usize,
        ) -> cl_int;
        retain_queue = clRetainCommandQueue(queue: cl_command_queue) -> cl_int;
        release_queue = clReleaseCommandQueue(queue: cl_command_queue) -> cl_int;
        flush = clFlush(queue: cl_command_queue) -> cl_int;

        create_buffer = clCreateBuffer(
            context: cl_context, flags: cl_bitfield, size: usize, host: *mut c_void,
            status: *mut cl_int,
        ) -> cl_mem;
        create_sub_buffer = clCreateSubBuffer(
            buffer: cl_mem, flags: cl_bitfield, kind: cl_uint, region: *const c_void,
            status: *mut cl_int,
        ) -> cl_mem;
        get_buffer_info = clGetMemObjectInfo(
            buffer: cl_mem, name: cl_uint, capacity: usize, value: *mut c_void, size: *mut usize,
        ) -> cl_int;
        retain_buffer = clRetainMemObject(buffer: cl_mem) -> cl_int;
        release_buffer = clReleaseMemObject(buffer: cl_mem) -> cl_int;

        create_program_with_source = clCreateProgramWithSource(
            context: cl_context, count: cl_uint, texts: *const *const c_char,
            lengths: *const usize, status: *mut cl_int,
        ) -> cl_program;
        create_program_with_binary = clCreateProgramWithBinary(
            context: cl_context, count: cl_uint, devices: *const cl_device_id,
            lengths: *const usize, binaries: *const *const u8, binary_status: *mut cl_int,
            status: *mut cl_int,
        ) -> cl_program;
        build_program = clBuildProgram(
            program: cl_program, count: cl_uint, devices: *const cl_device_id,
            options: *const c_char, notify: *const c_void, user_data: *mut c_void,
        ) -> cl_int;
        get_program_info = clGetProgramInfo(
            program: cl_program, name: cl_uint, capacity: usize, value: *mut c_void,
            size: *mut usize,
        ) -> cl_int;
        get_program_build_info = clGetProgramBuildInfo(
            program: cl_program, device: cl_device_id, name: cl_uint, capacity: usize,
            value: *mut c_void, size: *mut usize,
        ) -> cl_int;
        release_program = clReleaseProgram(program: cl_program) -> cl_int;

        create_kernel = clCreateKernel(
            program: cl_program, name: *const c_char, status: *mut cl_int,
        ) -> cl_kernel;
        get_kernel_group_info = clGetKernelWorkGroupInfo(
            kernel: cl_kernel, device: cl_device_id, name: cl_uint, capacity: usize,
            value: *mut c_void, size: *mut usize,
        ) -> cl_int;
        set_kernel_arg = clSetKernelArg(
            kernel: cl_kernel, index: cl_uint, size: usize, value: *const c_void,
        ) -> cl_int;
        release_kernel = clReleaseKernel(kernel: cl_kernel) -> cl_int;

        get_event_info = clGetEventInfo(
            event: cl_event, name: cl_uint, capacity: usize, value: *mut c_void, size: *mut usize,
        ) -> cl_int;
        get_event_profiling_info = clGetEventProfilingInfo(
            event: cl_event, name: cl_uint, capacity: usize, value: *mut c_void, size: *mut usize,
        ) -> cl_int;
        wait_for_events = clWaitForEvents(count: cl_uint, events: *const cl_event) -> cl_int;
        release_event = clReleaseEvent(event: cl_event) -> cl_int;

        enqueue_kernel = clEnqueueNDRangeKernel(
            queue: cl_command_queue, kernel: cl_kernel, dimensions: cl_uint, offset: *const usize,
            global: *const usize, group: *const usize,
            wait_count: cl_uint, waits: *const cl_event, event: *mut cl_event,
        ) -> cl_int;
        enqueue_write = clEnqueueWriteBuffer(
            queue: cl_command_queue, to: cl_mem, blocking: cl_bool, offset: usize, len: usize,
            from: *const c_void,
            wait_count: cl_uint, waits: *const cl_event, event: *mut cl_event,
        ) -> cl_int;
        enqueue_read = clEnqueueReadBuffer(
            queue: cl_command_queue, from: cl_mem, blocking: cl_bool, offset: usize, len: usize,
            to: *mut c_void,
            wait_count: cl_uint, waits: *const cl_event, event: *mut cl_event,
        ) -> cl_int;
        enqueue_copy = clEnqueueCopyBuffer(
            queue: cl_command_queue, from: cl_mem, to: cl_mem, from_offset: usize,
            to_offset: usize, len: usize,
            wait_count: cl_uint, waits: *const cl_event, event: *mut cl_event,
        ) -> cl_int;
        enqueue_copy_rect = clEnqueueCopyBufferRect(
            queue: cl_command_queue, from: cl_mem, to: cl_mem, from_origin: *const usize,
            to_origin: *const usize, region: *const usize, from_pitch: usize,
            from_slice_pitch: usize, to_pitch: usize, to_slice_pitch: usize,
            wait_count: cl_uint, waits: *const cl_event, event: *mut cl_event,
        ) -> cl_int;
        enqueue_fill = clEnqueueFillBuffer(
            queue: cl_command_queue, to: cl_mem, pattern: *const c_void, pattern_len: usize,
            offset: usize, len: usize,
            wait_count: cl_uint, waits: *const cl_event, event: *mut cl_event,
        ) -> cl_int;
        enqueue_map = clEnqueueMapBuffer(
            queue: cl_command_queue, buffer: cl_mem, blocking: cl_bool, flags: cl_bitfield,
            offset: usize, len: usize,
            wait_count: cl_uint, waits: *const cl_event, event: *mut cl_event,
            status: *mut cl_int,
        ) -> *mut c_void;
        enqueue_unmap = clEnqueueUnmapMemObject(
            queue: cl_command_queue, buffer: cl_mem, pointer: *mut c_void,
            wait_count: cl_uint, waits: *const cl_event, event: *mut cl_event,
        ) -> cl_int;
        enqueue_migrate = clEnqueueMigrateMemObjects(
            queue: cl_command_queue, count: cl_uint, buffers: *const cl_mem, flags: cl_bitfield,
            wait_count: cl_uint, waits: *const cl_event, event: *mut cl_event,
        ) -> cl_int;
        enqueue_marker = clEnqueueMarkerWithWaitList(
            queue: cl_command_queue,
            wait_count: cl_uint, waits: *const cl_event, event: *mut cl_event,
        ) -> cl_int;
        enqueue_barrier = clEnqueueBarrierWithWaitList(
            queue: cl_command_queue,
            wait_count: cl_uint, waits: *const cl_event, event: *mut cl_event,
        ) -> cl_int;
    }

    /// Shared virtual memory, from OpenCL 2.0.
    struct Svm {
        alloc = clSVMAlloc(
            context: cl_context, flags: cl_bitfield, size: usize, align: cl_uint,
        ) -> *mut c_void;
        free = clSVMFree(context: cl_context, pointer: *mut c_void) -> ();
        set_kernel_arg = clSetKernelArgSVMPointer(
            kernel: cl_kernel, index: cl_uint, pointer: *const c_void,
        ) -> cl_int;
    }

    /// SPIR-V programs, from OpenCL 2.1.
    struct Il {
        create_program = clCreateProgramWithIL(
            context: cl_context, code: *const c_void, len: usize, status: *mut cl_int,
        ) -> cl_program;
    }
}
