// HIP's math functions: the C library's, and those that HIP adds.

#define SIMULATED_LIBM(result, name, params, arguments)                                            \
    extern "C" result(double) name params(double) noexcept;                                        \
    extern "C" result(float) name##f params(float) noexcept;                                       \
    static inline result(float) name params(float) { return name##f arguments; }
#define SIMULATED_SAME(T) T
#define SIMULATED_INT(T) int
#define SIMULATED_X(T) (T x)
#define SIMULATED_XY(T) (T x, T y)
#define SIMULATED_XYZ(T) (T x, T y, T z)
#define SIMULATED_X_INT(T) (T x, int y)
#define SIMULATED_X_OUT(T) (T x, T *y)
#define SIMULATED_X_OUT_INT(T) (T x, int *y)
#define SIMULATED_XY_OUT_INT(T) (T x, T y, int *z)
#define SIMULATED_1(name) SIMULATED_LIBM(SIMULATED_SAME, name, SIMULATED_X, (x))
#define SIMULATED_2(name) SIMULATED_LIBM(SIMULATED_SAME, name, SIMULATED_XY, (x, y))

SIMULATED_1(acos) SIMULATED_1(acosh) SIMULATED_1(asin) SIMULATED_1(asinh) SIMULATED_1(atan)
SIMULATED_1(atanh) SIMULATED_1(cbrt) SIMULATED_1(ceil) SIMULATED_1(cos) SIMULATED_1(cosh)
SIMULATED_1(erf) SIMULATED_1(erfc) SIMULATED_1(exp) SIMULATED_1(exp10) SIMULATED_1(exp2)
SIMULATED_1(expm1) SIMULATED_1(fabs) SIMULATED_1(floor) SIMULATED_1(lgamma) SIMULATED_1(log)
SIMULATED_1(log10) SIMULATED_1(log1p) SIMULATED_1(log2) SIMULATED_1(logb) SIMULATED_1(nearbyint)
SIMULATED_1(rint) SIMULATED_1(round) SIMULATED_1(sin) SIMULATED_1(sinh) SIMULATED_1(sqrt)
SIMULATED_1(tan) SIMULATED_1(tanh) SIMULATED_1(tgamma) SIMULATED_1(trunc)
SIMULATED_2(atan2) SIMULATED_2(copysign) SIMULATED_2(fdim) SIMULATED_2(fmax) SIMULATED_2(fmin)
SIMULATED_2(fmod) SIMULATED_2(hypot) SIMULATED_2(nextafter) SIMULATED_2(pow) SIMULATED_2(remainder)
SIMULATED_LIBM(SIMULATED_SAME, fma, SIMULATED_XYZ, (x, y, z))
SIMULATED_LIBM(SIMULATED_SAME, ldexp, SIMULATED_X_INT, (x, y))
SIMULATED_LIBM(SIMULATED_SAME, scalbn, SIMULATED_X_INT, (x, y))
SIMULATED_LIBM(SIMULATED_SAME, modf, SIMULATED_X_OUT, (x, y))
SIMULATED_LIBM(SIMULATED_SAME, frexp, SIMULATED_X_OUT_INT, (x, y))
SIMULATED_LIBM(SIMULATED_SAME, remquo, SIMULATED_XY_OUT_INT, (x, y, z))
SIMULATED_LIBM(SIMULATED_INT, ilogb, SIMULATED_X, (x))

static inline double rsqrt(double x) { return 1 / sqrt(x); }
static inline float rsqrtf(float x) { return rsqrt(x); }

// The reduction is exact, so that the results are exact at multiples of a half.
static inline double sinpi(double x) {
    const double turn = remainder(x, 2.0), size = fabs(turn);
    return copysign(sin(3.14159265358979323846 * (size > 0.5 ? 1 - size : size)), turn);
}
static inline double cospi(double x) { return sinpi(0.5 - fabs(remainder(x, 2.0))); }
static inline float sinpif(float x) { return sinpi(x); }
static inline float cospif(float x) { return cospi(x); }

template <class T> bool isnan(T x) { return __builtin_isnan(x); }
template <class T> bool isinf(T x) { return __builtin_isinf(x); }
template <class T> bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> bool signbit(T x) { return __builtin_signbit(x); }
template <class T> T min(T x, T y) { return y < x ? y : x; }
template <class T> T max(T x, T y) { return y > x ? y : x; }
