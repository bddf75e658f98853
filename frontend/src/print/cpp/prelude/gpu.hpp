// What is special to HIP and CUDA: ids, atomics and signals.

// `GpuGeometry`.
struct pq_ids {
  pq_uint dimensions, is_small;
  struct { pq_ulong first_group, global, groups; } x, y, z;
};

extern __shared__ __attribute__((aligned(128))) char pq_shared[];

PQ_INLINE char* pq_local_memory(const pq_ids&, pq_ulong offset) { return pq_shared + offset; }

// hiprtc would put a shared variable's address in a static initialiser, and then refuse that.
template <class T> PQ_INLINE T& pq_at_run_time(T& variable) { return variable; }

// Launch bounds give only a limit. With the size itself, the ids of sub-groups fold to little.
PQ_INLINE void pq_assume_group(pq_uint x, pq_uint y, pq_uint z) {
#if defined(PQ_CUDA) && __CUDACC_VER_MAJOR__ >= 12
  __builtin_assume(blockDim.x == x), __builtin_assume(threadIdx.x < x);
  __builtin_assume(blockDim.y == y), __builtin_assume(threadIdx.y < y);
  __builtin_assume(blockDim.z == z), __builtin_assume(threadIdx.z < z);
#endif
}

#ifdef PQ_CUDA
// Once all groups of a small, brief launch have come here, the next launch may take its place on the GPU and wait too.
// The test also has the parameters fetched before the wait, so any kernel makes it. A branch would cost a stencil 6%.
PQ_INLINE void pq_await_predecessor(const pq_ids& pq, bool is_brief) {
  asm volatile("{ .reg .pred p; setp.gt.u32 p, %0, %1; @p griddepcontrol.launch_dependents; } griddepcontrol.wait;"
               :: "r"(pq.is_small), "r"(is_brief ? 0 : 1) : "memory");
}
#endif

PQ_INLINE pq_ulong pq_on_axis(pq_uint axis, pq_ulong x, pq_ulong y, pq_ulong z, pq_ulong beyond) {
  return axis == 0 ? x : axis == 1 ? y : axis == 2 ? z : beyond;
}

PQ_INLINE pq_ulong pq_get_local_id(const pq_ids&, pq_uint axis) {
  return pq_on_axis(axis, threadIdx.x, threadIdx.y, threadIdx.z, 0);
}

PQ_INLINE pq_ulong pq_get_local_size(const pq_ids&, pq_uint axis) {
  return pq_on_axis(axis, blockDim.x, blockDim.y, blockDim.z, 1);
}

PQ_INLINE pq_ulong pq_get_group_id(const pq_ids& pq, pq_uint axis) {
  return pq_on_axis(axis, pq.x.first_group + blockIdx.x, pq.y.first_group + blockIdx.y, pq.z.first_group + blockIdx.z, 0);
}

PQ_INLINE pq_ulong pq_get_global_id(const pq_ids& pq, pq_uint axis) {
  return pq_get_group_id(pq, axis) * pq_get_local_size(pq, axis) + pq_get_local_id(pq, axis);
}

PQ_INLINE pq_ulong pq_get_global_size(const pq_ids& pq, pq_uint axis) {
  return pq_on_axis(axis, pq.x.global, pq.y.global, pq.z.global, 1);
}

PQ_INLINE pq_ulong pq_get_num_groups(const pq_ids& pq, pq_uint axis) {
  return pq_on_axis(axis, pq.x.groups, pq.y.groups, pq.z.groups, 1);
}

PQ_INLINE pq_uint pq_is_early(const pq_ids& pq, pq_uint count) {
#if defined(PQ_CUDA) && __CUDACC_VER_MAJOR__ >= 12
  // The ids in `pq` lie in further cache lines of parameters.
  return __builtin_expect(blockIdx.x + gridDim.x * (blockIdx.y + (pq_ulong)gridDim.y * blockIdx.z) < count, 1);
#else
  return pq_get_group_id(pq, 0) + pq.x.groups * (pq_get_group_id(pq, 1) + pq.y.groups * pq_get_group_id(pq, 2)) < count;
#endif
}

template <bool TestsRows> PQ_INLINE bool pq_is_padding(const pq_ids& pq) {
  if (pq_get_global_id(pq, 0) >= pq.x.global) return true;
  if (!TestsRows || pq.dimensions == 1) return false;
  return pq_get_global_id(pq, 1) >= pq.y.global || pq_get_global_id(pq, 2) >= pq.z.global;
}

template <int Local, class T> PQ_FN T pq_atomic_add(T* at, T x) {
  return atomicAdd((pq_bits<T>*)at, (pq_bits<T>)x);
}

// Only GPUs from sm_60 on add doubles.
PQ_GENERIC T pq_atomic_add_real(T* at, T x) {
#if __CUDA_ARCH__ < 600
  if constexpr (sizeof(T) == 8) {
    pq_ulong old = 0, seen;
    while ((seen = atomicCAS((pq_ulong*)at, old, pq_as<pq_ulong>(pq_as<T>(old) + x))) != old) old = seen;
    return pq_as<T>(old);
  } else
#endif
  return atomicAdd(at, x);
}

template <int Local, class T> PQ_FN T pq_atomic_and(T* at, T x) {
  return atomicAnd((pq_bits<T>*)at, (pq_bits<T>)x);
}

template <int Local, class T> PQ_FN T pq_atomic_or(T* at, T x) {
  return atomicOr((pq_bits<T>*)at, (pq_bits<T>)x);
}

template <int Local, class T> PQ_FN T pq_atomic_xor(T* at, T x) {
  return atomicXor((pq_bits<T>*)at, (pq_bits<T>)x);
}

template <int Local, class T> PQ_FN T pq_atomic_xchg(T* at, T x) {
  return pq_as<T>(atomicExch((pq_bits<T>*)at, pq_as<pq_bits<T>>(x)));
}

template <int Local, class T> PQ_FN T pq_atomic_cmpxchg(T* at, T expected, T x) {
  return atomicCAS((pq_bits<T>*)at, (pq_bits<T>)expected, (pq_bits<T>)x);
}

template <int Local, class T> PQ_FN T pq_atomic_min(T* at, T x) {
  if constexpr (sizeof(T) == 4) return atomicMin(at, x);
  else return pq_atomic_bound<Local, false>(at, x);
}

template <int Local, class T> PQ_FN T pq_atomic_max(T* at, T x) {
  if constexpr (sizeof(T) == 4) return atomicMax(at, x);
  else return pq_atomic_bound<Local, true>(at, x);
}

// An explicit rounding keeps the assembler from fusing these.
PQ_FN pq_half pq_add_halves(pq_half a, pq_half b) {
#if __CUDA_ARCH__ >= 530
  asm("add.rn.f16 %0, %0, %1;" : "+h"(a) : "h"(b));
  return a;
#else
  return pq_to_half<0>(pq_from_half(a) + pq_from_half(b));
#endif
}

PQ_FN pq_half pq_subtract_halves(pq_half a, pq_half b) {
#if __CUDA_ARCH__ >= 530
  asm("sub.rn.f16 %0, %0, %1;" : "+h"(a) : "h"(b));
  return a;
#else
  return pq_to_half<0>(pq_from_half(a) - pq_from_half(b));
#endif
}

PQ_FN pq_half pq_multiply_halves(pq_half a, pq_half b) {
#if __CUDA_ARCH__ >= 530
  asm("mul.rn.f16 %0, %0, %1;" : "+h"(a) : "h"(b));
  return a;
#else
  return pq_to_half<0>(pq_from_half(a) * pq_from_half(b));
#endif
}

// The lanes of AMD's waves run in step, so it does not matter which are `members`.
PQ_INLINE pq_uint pq_lane_read(pq_uint word, pq_uint from, pq_uint members) {
#if defined(PQ_CUDA)
  return __shfl_sync(members, word, from);
#else
  return __builtin_amdgcn_ds_bpermute(from << 2, word);
#endif
}

PQ_INLINE pq_ulong pq_lane_ballot(int vote, pq_uint members) {
#if defined(PQ_CUDA)
  return __ballot_sync(members, vote);
#else
  return __ballot(vote);
#endif
}

PQ_INLINE pq_uint pq_lane_activity() {
#if defined(PQ_CUDA)
  return __activemask();
#else
  return ~0u;
#endif
}

PQ_INLINE void pq_lane_barrier(pq_uint members) {
#if defined(PQ_CUDA)
  __syncwarp(members);
#else
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#endif
}

// Bit 1 is `CLK_GLOBAL_MEM_FENCE`.
PQ_FN void pq_mem_fence(pq_uint flags) {
  if (flags & 2) __threadfence();
  else __threadfence_block();
}

// A volatile access bypasses the device's caches, and the fence orders the others around it.
PQ_GENERIC T pq_load(T* signal) {
  T value = *(volatile T*)signal;
  __threadfence_system();
  return value;
}

PQ_GENERIC void pq_store(T* signal, T x) {
  __threadfence_system();
  *(volatile T*)signal = x;
}

template <class... A> PQ_FN int pq_printf(pq_char* format, A... values) {
  return printf((const char*)format, values...) < 0 ? -1 : 0;
}
