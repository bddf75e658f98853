// On a GPU, `mem_fence` may reach no further than the group. Under OpenCL C 2.0, PoCL 3.1 announces
// the newer fence and cannot compile it.
void pq_device_fence(void) {
#if defined(PQ_NVIDIA)
  asm volatile("membar.gl;" ::: "memory");
#elif __OPENCL_C_VERSION__ == 200 && !defined(POCL_DEVICE_ADDRESS_BITS) || __OPENCL_C_VERSION__ >= 300 && \
    defined(__opencl_c_atomic_order_seq_cst) && defined(__opencl_c_atomic_scope_device)
  atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
#else
  mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
}
