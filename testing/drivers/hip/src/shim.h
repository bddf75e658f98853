// HIP's documented device built-ins, for g++. The types in `simulated` mirror those of grid.rs.

#define __HIP__ 1
#define __HIPCC__ 1
#define __HIPCC_RTC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __HIP_PLATFORM_AMD__ 1

#define __global__ SIMULATED_KERNEL
#define __shared__ SIMULATED_SHARED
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
static constexpr int warpSize = 1;

extern "C" {
__thread char simulated_dynamic_shared[64 << 10] __align__(128);
}

namespace simulated {

struct Block {
    dim3 grid, size, index;
    unsigned next_item;
    void *const *args;
    void (*barrier)(void *fiber);
};

struct Param {
    unsigned size, align;
    bool is_pointer;
};

struct Entry {
    void (*run_items)(Block *, void *fiber);
    size_t param_count;
    const Param *params;
};

static __thread Block *block;
static __thread void *fiber;

template <class T> constexpr bool is_pointer = false;
template <class T> constexpr bool is_pointer<T *> = true;
template <class T> struct Same {
    using Type = T;
};
template <class... A> constexpr Param params[] = {{sizeof(A), alignof(A), is_pointer<A>}..., {}};

template <auto kernel, class... A> struct Runner {
    template <size_t... I> static void run_items(Block *own_block, void *own_fiber) {
        const dim3 size = own_block->size;
        block = own_block, fiber = own_fiber;
        gridDim = own_block->grid, blockDim = size, blockIdx = own_block->index;
        while (own_block->next_item < size.x * size.y * size.z) {
            const unsigned item = own_block->next_item++;
            threadIdx = {item % size.x, item / size.x % size.y, item / size.x / size.y};
            kernel(*static_cast<A *>(own_block->args[I])...);
        }
    }
};

template <auto kernel, class... A> constexpr Entry entry(void (*)(A...)) {
    return {Runner<kernel, A...>::template run_items<__integer_pack(sizeof...(A))...>, sizeof...(A),
            params<A...>};
}

// Replaces the word by `change` of it, and returns what it was.
template <class T, class F> T update(T *word, F change) {
    T seen, wanted;
    __atomic_load(word, &seen, __ATOMIC_RELAXED);
    do wanted = change(seen);
    while (!__atomic_compare_exchange(word, &seen, &wanted, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
    return seen;
}

template <class To, class From> To bits(From value) { return __builtin_bit_cast(To, value); }

} // namespace simulated

static inline void __syncthreads() {
    const dim3 item = threadIdx;
    void *const fiber = simulated::fiber;
    simulated::block->barrier(fiber);
    threadIdx = item, simulated::fiber = fiber;
}

static inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
static inline void __threadfence_block() { __threadfence(); }
static inline void __threadfence_system() { __threadfence(); }
#define __builtin_amdgcn_s_sleep(cycles) ((void)sched_yield())
#define __builtin_amdgcn_fence(order, scope) __atomic_thread_fence(order)

#define __HIP_MEMORY_SCOPE_SINGLETHREAD 1
#define __HIP_MEMORY_SCOPE_WAVEFRONT 2
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5
#define __hip_atomic_load(word, order, scope) __atomic_load_n(word, order)
#define __hip_atomic_store(word, value, order, scope) __atomic_store_n(word, value, order)

#define SIMULATED_ATOMIC(name, result)                                                             \
    template <class T> T name(T *word, typename simulated::Same<T>::Type value) {                  \
        return simulated::update(word, [=](T old) -> T { return result; });                        \
    }                                                                                              \
    template <class T> T name##_system(T *word, typename simulated::Same<T>::Type value) {         \
        return name(word, value);                                                                  \
    }
SIMULATED_ATOMIC(atomicAdd, old + value)
SIMULATED_ATOMIC(atomicSub, old - value)
SIMULATED_ATOMIC(atomicExch, value)
SIMULATED_ATOMIC(atomicMin, value < old ? value : old)
SIMULATED_ATOMIC(atomicMax, value > old ? value : old)
SIMULATED_ATOMIC(atomicAnd, old & value)
SIMULATED_ATOMIC(atomicOr, old | value)
SIMULATED_ATOMIC(atomicXor, old ^ value)
SIMULATED_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
SIMULATED_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

template <class T>
T atomicCAS(T *word, typename simulated::Same<T>::Type expected, typename simulated::Same<T>::Type value) {
    return simulated::update(word, [=](T old) { return old == expected ? value : old; });
}

static inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
static inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
static inline unsigned __ffs(int x) { return __builtin_ffs(x); }
static inline unsigned __ffsll(long long x) { return __builtin_ffsll(x); }
static inline unsigned __popc(unsigned x) { return __builtin_popcount(x); }
static inline unsigned __popcll(unsigned long long x) { return __builtin_popcountll(x); }
static inline int __mulhi(int x, int y) { return (long long)x * y >> 32; }
static inline unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
static inline long long __mul64hi(long long x, long long y) { return (__int128)x * y >> 64; }
static inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
    return (unsigned __int128)x * y >> 64;
}
static inline int __float_as_int(float x) { return simulated::bits<int>(x); }
static inline unsigned __float_as_uint(float x) { return simulated::bits<unsigned>(x); }
static inline float __int_as_float(int x) { return simulated::bits<float>(x); }
static inline float __uint_as_float(unsigned x) { return simulated::bits<float>(x); }
static inline long long __double_as_longlong(double x) { return simulated::bits<long long>(x); }
static inline double __longlong_as_double(long long x) { return simulated::bits<double>(x); }
