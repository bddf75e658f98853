// The maths and common functions that C does not have as they are.

// Rounds once where the processor has an instruction for that.
template <class T> PQ_INLINE T pq_mad(T a, T b, T c) {
#if defined(PQ_NO_CONTRACTION)
  return PQ_OPAQUE(a * b) + c;
#elif defined(PQ_CUDA) || defined(__AMDGCN__) || defined(__FP_FAST_FMA) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return pq_fma(a, b, c);
#else
  return a * b + c;
#endif
}

// On x86, g++ would call the library for these two, and so not vectorise.
#if defined(PQ_HOST)
PQ_GENERIC T pq_fmax(T a, T b) { return (a > b) | (b != b) ? a : b; }
#else
PQ_FROM_C(pq_fmax, fmax)
#endif

#if defined(PQ_HOST)
PQ_GENERIC T pq_fmin(T a, T b) { return (a < b) | (b != b) ? a : b; }
#else
PQ_FROM_C(pq_fmin, fmin)
#endif

PQ_GENERIC T pq_rsqrt(T x) {
#if defined(PQ_CUDA) || defined(__AMDGCN__)
  if constexpr (sizeof(T) == 4) return ::rsqrtf(x);
#endif
  return 1 / pq_sqrt(x);
}

PQ_GENERIC T pq_per_pi(T x) { return x / T(3.141592653589793); }

PQ_GENERIC T pq_acospi(T x) { return pq_per_pi(pq_acos(x)); }

PQ_GENERIC T pq_asinpi(T x) { return pq_per_pi(pq_asin(x)); }

PQ_GENERIC T pq_atanpi(T x) { return pq_per_pi(pq_atan(x)); }

PQ_GENERIC T pq_atan2pi(T y, T x) { return pq_per_pi(pq_atan2(y, x)); }

// sin(pi * |x| + quarters * pi / 2). The argument is reduced exactly before it meets pi.
PQ_GENERIC T pq_sin_of_turns(T x, int quarters) {
  T turn = pq_fmod(pq_fabs(x), T(2)), nearest = pq_rint(2 * turn);
  if (turn != turn) return turn;
  T angle = (turn - nearest / 2) * T(3.141592653589793);
  quarters += (int)nearest;
  T value = quarters & 1 ? pq_cos(angle) : pq_sin(angle);
  return quarters & 2 ? 0 - value : value;
}

PQ_GENERIC T pq_sinpi(T x) { return pq_copysign(T(1), x) * pq_sin_of_turns(x, 0); }

PQ_GENERIC T pq_cospi(T x) { return pq_sin_of_turns(x, 1); }

PQ_GENERIC T pq_tanpi(T x) { return pq_sinpi(x) / pq_cospi(x); }

PQ_GENERIC T pq_exp10(T x) { return pq_pow(T(10), x); }

PQ_GENERIC T pq_sincos(T x, T* cosine) { return *cosine = pq_cos(x), pq_sin(x); }

PQ_GENERIC T pq_fract(T x, T* whole) {
  T below_one = sizeof(T) == 4 ? T(0.99999994f) : T(0.9999999999999999);
  *whole = pq_floor(x);
  if (x != x) return x;
  return x == 0 || pq_isinf(x) ? pq_copysign(T(0), x) : pq_fmin(x - *whole, below_one);
}

// C leaves the exponent open for an infinity or NaN, and g++ stores none for a constant one.
PQ_FROM_C(pq_c_frexp, frexp)
PQ_GENERIC T pq_frexp(T x, int* exponent) {
  *exponent = 0;
  return pq_isfinite(x) ? pq_c_frexp(x, exponent) : x;
}

PQ_GENERIC int pq_ilogb(T x) {
  return x == 0 ? -2147483647 - 1 : pq_isfinite(x) ? (int)pq_logb(x) : 2147483647;
}

PQ_GENERIC T pq_lgamma_r(T x, int* sign) {
  T whole = pq_floor(x);
  *sign = x > 0 ? 1 : x == whole ? 0 : pq_fmod(whole, T(2)) == 0 ? 1 : -1;
  return pq_lgamma(x);
}

PQ_GENERIC T pq_maxmag(T a, T b) {
  return pq_fabs(a) > pq_fabs(b) ? a : pq_fabs(b) > pq_fabs(a) ? b : pq_fmax(a, b);
}

PQ_GENERIC T pq_minmag(T a, T b) {
  return pq_fabs(a) < pq_fabs(b) ? a : pq_fabs(b) < pq_fabs(a) ? b : pq_fmin(a, b);
}

PQ_FN float pq_nan(pq_uint code) { return pq_as<float>(code | 0x7fc00000u); }
PQ_FN double pq_nan(pq_ulong code) { return pq_as<double>(code | 0x7ff8000000000000ull); }

// A `float` holds every exponent up to 2^24 exactly.
PQ_GENERIC T pq_pown(T x, int n) {
  return pq_abs(n) <= 1 << 24 ? pq_pow(x, (T)n) : (T)pq_pow((double)x, (double)n);
}

PQ_GENERIC T pq_powr(T x, T y) {
  bool undefined = !(x >= 0) || y != y || (y == 0 && (x == 0 || pq_isinf(x))) || (x == 1 && pq_isinf(y));
  return undefined ? (T)pq_nan(0u) : pq_pow(pq_fabs(x), y);
}

// One Newton step makes up for the rounding of 1 / n.
PQ_GENERIC T pq_rootn(T x, int n) {
  if (n == 0 || (x < 0 && n % 2 == 0)) return pq_nan(0u);
  double size = pq_fabs(x), root = pq_pow(size, 1.0 / n);
  // In two halves, as the whole power may overflow.
  double half = pq_pow(root, n / 2.0), excess = half / size * half - 1;
  if (pq_fabs(excess) < 1e-9 && pq_isfinite(root)) root -= root * excess / n;
  return n % 2 ? pq_copysign((T)root, x) : (T)root;
}

// For the least divisors, glibc gives a zero the wrong sign.
PQ_FROM_C(pq_c_remainder, remainder)
PQ_GENERIC T pq_remainder(T x, T y) {
  T rest = pq_c_remainder(x, y);
  return rest == 0 ? pq_copysign(rest, x) : rest;
}

// C promises three bits of the quotient, and OpenCL seven.
PQ_GENERIC T pq_remquo(T x, T y, int* quotient) {
  T a = pq_fabs(x), b = pq_fabs(y);
  T count = pq_rint(pq_fmod(a, 128 * b) / b - pq_remainder(a, b) / b);
  int low = count == count ? (int)count & 127 : 0;
  *quotient = (x < 0) != (y < 0) ? -low : low;
  return pq_remainder(x, y);
}

PQ_GENERIC T pq_degrees(T x) { return x * T(57.29577951308232); }

PQ_GENERIC T pq_radians(T x) { return x * T(0.017453292519943295); }

PQ_GENERIC T pq_mix(T from, T to, T share) { return pq_mad(to - from, share, from); }

PQ_GENERIC T pq_step(T edge, T x) { return x < edge ? 0 : 1; }

PQ_GENERIC T pq_smoothstep(T low, T high, T x) {
  T t = pq_clamp((x - low) / (high - low), T(0), T(1));
  return t * t * pq_mad(T(-2), t, T(3));
}

PQ_GENERIC T pq_sign(T x) { return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? x : 0; }

PQ_FN float pq_divide(float a, float b) { return a / b; }

PQ_FN float pq_recip(float x) { return 1 / x; }

// The `native_` functions are the exact ones, unless the GPU has a quicker one.
#if defined(PQ_CUDA) || defined(__AMDGCN__)
#define pq_quick(intrinsic, exact) intrinsic
#else
#define pq_quick(intrinsic, exact) exact
#endif

PQ_FN float pq_native_cos(float x) { return pq_quick(__cosf, pq_cos)(x); }

PQ_FN float pq_native_exp(float x) { return pq_quick(__expf, pq_exp)(x); }

PQ_FN float pq_native_exp10(float x) { return pq_quick(__exp10f, pq_exp10)(x); }

PQ_FN float pq_native_log(float x) { return pq_quick(__logf, pq_log)(x); }

PQ_FN float pq_native_log2(float x) { return pq_quick(__log2f, pq_log2)(x); }

PQ_FN float pq_native_log10(float x) { return pq_quick(__log10f, pq_log10)(x); }

PQ_FN float pq_native_sin(float x) { return pq_quick(__sinf, pq_sin)(x); }

PQ_FN float pq_native_tan(float x) { return pq_quick(__tanf, pq_tan)(x); }

PQ_FN float pq_native_exp2(float x) { return pq_exp2(x); }

PQ_FN float pq_native_recip(float x) { return pq_recip(x); }

PQ_FN float pq_native_rsqrt(float x) { return pq_rsqrt(x); }

PQ_FN float pq_native_sqrt(float x) { return pq_sqrt(x); }

PQ_FN float pq_native_divide(float a, float b) { return pq_quick(__fdividef, pq_divide)(a, b); }

PQ_FN float pq_native_powr(float x, float y) { return pq_quick(__powf, pq_powr)(x, y); }
