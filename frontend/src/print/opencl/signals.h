// Under OpenCL C 2.0, PoCL 3.1 announces these atomics and cannot compile them.
#if defined(__opencl_c_atomic_order_acq_rel) && (__OPENCL_C_VERSION__ >= 300 || !defined(POCL_DEVICE_ADDRESS_BITS))
#if defined(__opencl_c_atomic_scope_all_devices)
#define PQ_SCOPE memory_scope_all_svm_devices
#elif defined(__opencl_c_atomic_scope_device)
#define PQ_SCOPE memory_scope_device
#endif
#endif

#define PQ_FENCED(BITS, WORD) \
  WORD pq_load##BITS(const volatile global pq_signal##BITS *signal) { \
    WORD value = signal->word; \
    mem_fence(CLK_GLOBAL_MEM_FENCE); \
    return value; \
  } \
  void pq_store##BITS(volatile global pq_signal##BITS *signal, WORD value) { \
    mem_fence(CLK_GLOBAL_MEM_FENCE); \
    signal->word = value; \
  }

#define PQ_ATOMIC(BITS, WORD) \
  WORD pq_load##BITS(const volatile global pq_signal##BITS *signal) { \
    return atomic_load_explicit((volatile global atomic_##WORD *)signal, memory_order_acquire, PQ_SCOPE); \
  } \
  void pq_store##BITS(volatile global pq_signal##BITS *signal, WORD value) { \
    atomic_store_explicit((volatile global atomic_##WORD *)signal, value, memory_order_release, PQ_SCOPE); \
  }

typedef struct { uint word; } pq_signal32;
typedef struct { ulong word; } pq_signal64;

#ifdef PQ_SCOPE
PQ_ATOMIC(32, uint)
#else
PQ_FENCED(32, uint)
#endif

#if defined(PQ_SCOPE) && defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
PQ_ATOMIC(64, ulong)
#else
PQ_FENCED(64, ulong)
#endif
