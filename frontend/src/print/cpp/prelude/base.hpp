#if defined(PQ_HOST)
#define PQ_DEVICE
#define PQ_C(name) __builtin_##name
#define PQ_INLINE_LAMBDA __attribute__((always_inline))
#else
#define PQ_DEVICE __device__
#define PQ_C(name) ::name
#endif

// `PQ_OPAQUE` keeps g++ from merging the operation that gives a value with the one that takes it.
#if defined(PQ_HOST) && !defined(__clang__)
#define PQ_GCC
#endif
#if defined(PQ_GCC) && __GNUC__ >= 12
#define PQ_OPAQUE __builtin_assoc_barrier
#else
#define PQ_OPAQUE
#endif

#define PQ_FN static PQ_DEVICE inline
#define PQ_GENERIC template <class T> PQ_FN

#if defined(PQ_CUDA)
#define PQ_INLINE static __device__ __forceinline__
#define PQ_COPY memcpy
// NVRTC lacks the built-in functions for these. It folds the divisions only in a constant's initialiser.
#if __CUDACC_VER_MAJOR__ >= 13
#define PQ_INFINITY __builtin_bit_cast(float, 0x7f800000u)
#else
#define PQ_INFINITY (1.0f / 0.0f)
#endif
#define PQ_NAN (-(0.0f / 0.0f))
#else
#define PQ_INLINE PQ_FN __attribute__((always_inline))
#define PQ_COPY __builtin_memcpy
#define PQ_INFINITY __builtin_huge_valf()
#define PQ_NAN __builtin_nanf("")
#endif

// The compiler's own type for `half`, where the hardware converts it.
#if defined(PQ_HIP) && defined(__clang__) || defined(__F16C__) && defined(__FLT16_MAX__)
#define PQ_HALF _Float16
#elif defined(PQ_HOST) && defined(__aarch64__)
#define PQ_HALF __fp16
#endif

#define PQ_FROM_C(own, name) \
  template <class... A> PQ_FN float own(float x, A... rest) { return PQ_C(name##f)(x, rest...); } \
  template <class... A> PQ_FN double own(double x, A... rest) { return PQ_C(name)(x, rest...); }

// Only `pq_mad` fuses. The other compilers are told so by an option.
#if defined(PQ_HIP) && defined(__clang__) && !defined(__FAST_MATH__)
#pragma clang fp contract(off)
#endif

typedef signed char pq_char;
typedef unsigned char pq_uchar;
typedef unsigned short pq_ushort;
typedef unsigned short pq_half;
typedef unsigned int pq_uint;
typedef long long pq_long;
typedef unsigned long long pq_ulong;
typedef decltype(sizeof 0) pq_size;

template <class T, int N> struct alignas(sizeof(T) * (N == 3 ? 4 : N)) pq_vector {
  T s[N == 3 ? 4 : N];
};

template <class T, pq_ulong N> struct pq_array {
  T e[N];
};
