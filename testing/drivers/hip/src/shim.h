// The few of HIP's device built-ins that simple kernels need, for g++. There is no barrier, shared
// memory or math library. The types in `simulated` mirror those of entry.rs.

#define __HIP__ 1
#define __HIPCC__ 1
#define __HIPCC_RTC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __HIP_PLATFORM_AMD__ 1

#define __global__ SIMULATED_KERNEL
#define __shared__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

extern "C" int printf(const char *, ...);
extern "C" int sched_yield();
extern "C" void *memcpy(void *, const void *, size_t) noexcept;
extern "C" void *memset(void *, int, size_t) noexcept;

struct dim3 {
    unsigned x, y, z;
};
static __thread dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace simulated {

struct Param {
    unsigned size;
    bool is_pointer;
};

struct Entry {
    void (*run)(const dim3 &grid, const dim3 &size, void *const *args);
    size_t param_count;
    const Param *params;
};

template <class T> constexpr bool is_pointer = false;
template <class T> constexpr bool is_pointer<T *> = true;
template <class... A> constexpr Param params[] = {{sizeof(A), is_pointer<A>}..., {}};

template <class F> void for_each(dim3 &index, dim3 end, F body) {
    for (index.z = 0; index.z < end.z; index.z++)
        for (index.y = 0; index.y < end.y; index.y++)
            for (index.x = 0; index.x < end.x; index.x++) body();
}

template <auto kernel, class... A> struct Runner {
    template <size_t... I> static void run(const dim3 &grid, const dim3 &size, void *const *args) {
        gridDim = grid, blockDim = size;
        for_each(blockIdx, grid, [=] {
            for_each(threadIdx, size, [=] { kernel(*static_cast<A *>(args[I])...); });
        });
    }
};

template <auto kernel, class... A> constexpr Entry entry(void (*)(A...)) {
    return {Runner<kernel, A...>::template run<__integer_pack(sizeof...(A))...>, sizeof...(A),
            params<A...>};
}

} // namespace simulated

static inline void __threadfence_system() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
#define __threadfence __threadfence_system
#define __threadfence_block __threadfence_system
#define __builtin_amdgcn_s_sleep(cycles) ((void)sched_yield())
#define atomicAdd(word, value) __atomic_fetch_add(word, value, __ATOMIC_SEQ_CST)
#define atomicExch(word, value) __atomic_exchange_n(word, value, __ATOMIC_SEQ_CST)
