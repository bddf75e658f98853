// `as_`, `convert_` and `half`.

template <class R, class T> PQ_FN R pq_as(T x) {
  R result;
  PQ_COPY(&result, &x, sizeof result);
  return result;
}

struct pq_rounding {
  enum { to_even, to_zero, up, down };
};

// Converts a floating-point number. g++ 12 takes `(float)(int)x` for `trunc(x)`, which gives -0 for
// -0.5. It also drops a vector's conversion to `float` that another conversion follows, so arithmetic
// that changes nothing is put between them.
template <class R, class T> PQ_INLINE constexpr R pq_narrow(T x) {
#if defined(PQ_GCC)
  if constexpr (!pq_traits<R>::is_float) return PQ_OPAQUE((R)x);
  else if constexpr (sizeof(R) < sizeof(T)) return __builtin_copysignf((R)x + 0.0f, (R)x);
#endif
  return (R)x;
}

template <class R, int Saturate, int Mode, class T> PQ_FN R pq_to_integer(T x) {
  typedef pq_traits<R> To;
  if constexpr (pq_traits<T>::is_float) {
    if (Mode == pq_rounding::to_even) x = pq_rint(x);
    if (Mode == pq_rounding::up) x = pq_ceil(x);
    if (Mode == pq_rounding::down) x = pq_floor(x);
    if (Saturate && x != x) return 0;
    if (Saturate && x >= (T)To::most) return To::most;
    if (Saturate && x <= (T)To::least) return To::least;
    return pq_narrow<R>(x);
  } else if (Saturate) {
    if (x < 0 && (pq_long)x < To::least) return To::least;
    if (x > 0 && (pq_ulong)x > To::most) return To::most;
  }
  return (R)x;
}

// Rounds to nearest, and steps back if that went the wrong way.
template <class R, int Mode, class T> PQ_FN R pq_to_float(T x) {
  R nearest = pq_traits<T>::is_float ? pq_narrow<R>(x) : (R)x;
  if constexpr (Mode != pq_rounding::to_even && sizeof(T) >= sizeof(R)) {
    bool beyond = !pq_traits<T>::is_float && nearest >= (R)pq_traits<T>::most;
    bool above = beyond || (T)nearest > x, below = !beyond && (T)nearest < x;
    bool wants_up = Mode == pq_rounding::up || (Mode == pq_rounding::to_zero && x < 0);
    R infinity = PQ_INFINITY;
    if (wants_up ? below : above) return pq_nextafter(nearest, wants_up ? infinity : -infinity);
  }
  return nearest;
}

template <class R, int Saturate, int Mode, class T> PQ_FN R pq_convert(T x) {
  if constexpr (pq_traits<R>::is_float) return pq_to_float<R, Mode>(x);
  else return pq_to_integer<R, Saturate, Mode>(x);
}

PQ_FN float pq_from_half(pq_half half) {
#if defined(PQ_CUDA)
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(half));
  return x;
#elif defined(PQ_HALF)
  return pq_as<PQ_HALF>(half);
#else
  pq_uint sign = (half & 0x8000u) << 16, size = half & 0x7fff;
  if (size < 0x400) return pq_as<float>(sign | pq_as<pq_uint>(size * 0x1p-24f));
  return pq_as<float>(sign | ((size << 13) + ((size < 0x7c00 ? 112u : 224u) << 23)));
#endif
}

template <int Mode, class T> PQ_FN pq_half pq_to_half(T x) {
#if defined(PQ_CUDA)
  pq_half half;
#define PQ_NARROW(mode) \
  if constexpr (sizeof(T) == 4) asm("cvt." mode ".f16.f32 %0, %1;" : "=h"(half) : "f"((float)x)); \
  else asm("cvt." mode ".f16.f64 %0, %1;" : "=h"(half) : "d"((double)x));
  if constexpr (Mode == pq_rounding::to_even) { PQ_NARROW("rn") }
  if constexpr (Mode == pq_rounding::to_zero) { PQ_NARROW("rz") }
  if constexpr (Mode == pq_rounding::up) { PQ_NARROW("rp") }
  if constexpr (Mode == pq_rounding::down) { PQ_NARROW("rm") }
  return half;
#else
#if defined(PQ_HALF)
  if constexpr (Mode == pq_rounding::to_even && sizeof(T) == 4) return pq_as<pq_half>((PQ_HALF)x);
#endif
  typedef pq_bits<T> U;
  constexpr int fraction = sizeof(T) == 4 ? 23 : 52, bias = sizeof(T) == 4 ? 127 : 1023;
  pq_uint sign = pq_signbit(x) ? 0x8000 : 0;
  if (!pq_isfinite(x)) return sign | (x != x ? 0x7e00 : 0x7c00);
  U bits = pq_as<U>(pq_fabs(x)), one = U(1) << fraction;
  U digits = bits < one ? bits : one | bits % one;
  int exponent = (int)(bits >> fraction) - bias + 15;
  int dropped = fraction - 10 + pq_clamp(1 - exponent, 0, 12);
  // The leading digit adds one to the exponent, and so does a carry from rounding.
  pq_uint half = (pq_max(exponent - 1, 0) << 10) + (pq_uint)(digits >> dropped);
  U tie = U(1) << (dropped - 1), rest = digits % (2 * tie);
  if (exponent > 30) half = 0x7bff, rest = tie;
  if (Mode == pq_rounding::to_even) half += rest > tie || (rest == tie && half % 2);
  if (Mode == (sign ? pq_rounding::down : pq_rounding::up)) half += rest != 0;
  return sign | half;
#endif
}
