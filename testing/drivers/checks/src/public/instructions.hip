// The simulated GPU against AMD's compiler, on instructions that portable kernels do not reach yet.
// One wave runs this, and `wrong` gets the last line whose check failed.

typedef unsigned long long u64;
typedef _Float16 f16;
template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));

// Hides a value from the compiler, which must then leave the work to the GPU.
template <class T> __device__ T hidden(T value) {
    volatile T copy = value;
    return copy;
}

template <class T> using Bits = unsigned _BitInt(8 * sizeof(T));
template <class T> __device__ bool same(T a, T b) {
    return __builtin_bit_cast(Bits<T>, a) == __builtin_bit_cast(Bits<T>, b);
}

#define CHECK(holds) if (!(holds)) *wrong = __LINE__
// The compiler folds the expression with constants, and the GPU computes it with hidden ones.
#define FOLDS(T, A, B, C, expression) {                                                            \
    auto f = [](T a, T b, T c) __attribute__((always_inline)) { return expression; };              \
    CHECK(same(f(A, B, C), f(hidden<T>(A), hidden<T>(B), hidden<T>(C)))); }

#define HALF(expression) FOLDS(f16, 1.337f16, -0.00731f16, 517.5f16, expression)
#define PAIR(T, expression) FOLDS(T, (T{(element)30000.3, 7}), (T{3, (element)11.7}), (T{(element)20000, 2}), expression)
#define elementwise(name) __builtin_elementwise_##name

__device__ void halves(unsigned *wrong) {
    HALF(a + b) HALF(a - b) HALF(a * c) HALF(c / a) HALF(-a * __builtin_fabsf16(b))
    HALF(__builtin_fmaf16(a, c, b)) HALF(__builtin_fmaf16(a, c, 3.3f16))
    HALF(__builtin_fminf16(a, b)) HALF(__builtin_fmaxf16(__builtin_fmaxf16(a, b), c))
    HALF(__builtin_floorf16(b)) HALF(__builtin_ceilf16(a)) HALF(__builtin_rintf16(c))
    HALF(__builtin_ldexpf16(a, (int)c / 100)) HALF((short)c) HALF((f16)(short)(c * b))
    HALF(a < b) HALF(!(a >= c)) HALF(__builtin_isinf(c * c)) HALF((f16)((double)a / 3))
    HALF(__builtin_fmaf(a, b, c)) HALF((f16)__builtin_fmaf(a, c, 0.1f))
    FOLDS(float, 1.0009f, -70000.f, 0, __builtin_amdgcn_cvt_pkrtz(a, b))
}

template <class element> __device__ void float_pairs(unsigned *wrong) {
    using T = Vector<element, 2>;
    PAIR(T, a + b) PAIR(T, b - c) PAIR(T, b * c.yx) PAIR(T, b * (element)2) PAIR(T, -b.yy + c.xx)
    PAIR(T, (T{a.y, b.x})) PAIR(T, elementwise(max)(a, b))
}

template <class element> __device__ void integer_pairs(unsigned *wrong) {
    using T = Vector<element, 2>;
    PAIR(T, a + c) PAIR(T, b - a.yx) PAIR(T, a * b) PAIR(T, a * b + c) PAIR(T, a + (element)-3)
    PAIR(T, a << b) PAIR(T, (b - a) >> b) PAIR(T, elementwise(min)(a, -b))
    PAIR(T, elementwise(add_sat)(a, c)) PAIR(T, elementwise(sub_sat)(b, a))
}

__device__ void dot_products(unsigned *wrong) {
    CHECK(__builtin_amdgcn_udot4(hidden(0x01020304u), 0x050607ffu, 9, false) == 5 + 12 + 21 + 1020 + 9);
    CHECK(__builtin_amdgcn_sdot4(hidden(0x01020304), 0x050607ff, 9, false) == 5 + 12 + 21 - 4 + 9);
}

extern "C" __device__ int __ockl_wfred_add_i32(int);
extern "C" __device__ int __ockl_wfscan_add_i32(int, bool is_inclusive);

__device__ void waves(unsigned *wrong, int lane) {
    const int value = hidden(100 + lane), column = lane % 16;
    CHECK(__lane_id() == lane);
    CHECK(__ballot(value % 2) == 0xaaaaaaaaaaaaaaaa);
    CHECK(__shfl(value, 63 - lane) == 163 - lane);
    CHECK(__shfl_down(value, 3) == (lane < 61 ? value + 3 : value));
    CHECK(__builtin_amdgcn_readlane(value, 17) == 117);
    CHECK(__builtin_amdgcn_ds_permute(4 * ((lane + 1) % 64), value) == 100 + (lane + 63) % 64);
    CHECK(__builtin_amdgcn_ds_swizzle(value, 0x141f) == 100 + (lane ^ 5));
    CHECK(__builtin_amdgcn_update_dpp(0, value, 0x1b, 15, 15, false) == 100 + (lane ^ 3));
    CHECK(__builtin_amdgcn_update_dpp(-1, value, 0x112, 15, 15, false) == (column < 2 ? -1 : value - 2));
    CHECK(__builtin_amdgcn_update_dpp(-1, value, 0x102, 15, 15, true) == (column > 13 ? 0 : value + 2));
    // AMD's own scans and reductions, which are made of more of these.
    CHECK(__ockl_wfred_add_i32(value) == 6400 + 63 * 32);
    CHECK(__ockl_wfscan_add_i32(value, true) == 100 * (lane + 1) + lane * (lane + 1) / 2);
}

#define UPDATES(start, end, call) {                                                                \
    *at = start; __syncthreads();                                                                  \
    const T old = call; __syncthreads();                                                           \
    CHECK(*at == (T)(end) && __any(old == (T)(start))); __syncthreads(); }
#define ATOMIC(name) __hip_atomic_##name(at, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)

template <class T> __device__ __forceinline__ void atomics(unsigned *wrong, int lane, T *at) {
    const T value = hidden<T>(lane + 1);
    UPDATES(5, 5 + 65 * 32, ATOMIC(fetch_add))
    UPDATES(100, 1, ATOMIC(fetch_min))
    UPDATES(-3, (T)-3 < 0 ? 64 : -3, ATOMIC(fetch_max))
    UPDATES(7, 9, atomicCAS(at, (T)7, (T)9))
    if constexpr ((T)0.5 == 0) {
        UPDATES(256, 256 + 127, ATOMIC(fetch_or))
        UPDATES(1, 65, ATOMIC(fetch_xor))
    } else {
        UPDATES(5, 5 + 65 * 32, unsafeAtomicAdd(at, value))
    }
}

template <class T> __device__ void atomics_everywhere(unsigned *wrong, int lane) {
    __shared__ T shared;
    atomics(wrong, lane, &shared);
    atomics(wrong, lane, (T *)(wrong + 2));
    atomics(wrong, lane, hidden(&shared));
}

extern "C" __global__ void check(unsigned *wrong) {
    const int lane = threadIdx.x;
    halves(wrong);
    float_pairs<f16>(wrong), float_pairs<float>(wrong);
    integer_pairs<short>(wrong), integer_pairs<unsigned short>(wrong);
    dot_products(wrong);
    waves(wrong, lane);
    atomics_everywhere<int>(wrong, lane), atomics_everywhere<u64>(wrong, lane);
    atomics_everywhere<float>(wrong, lane), atomics_everywhere<double>(wrong, lane);
    wrong[1] = 1;
}
