// The integer functions and operators.

template <int Size> struct pq_sized { typedef pq_ulong type; };
template <> struct pq_sized<1> { typedef pq_uchar type; };
template <> struct pq_sized<2> { typedef pq_ushort type; };
template <> struct pq_sized<4> { typedef pq_uint type; };

// The unsigned integer of the same size.
template <class T> using pq_bits = typename pq_sized<sizeof(T)>::type;

// The last two members are only for integers.
template <class T> struct pq_traits {
  static constexpr int bits = 8 * sizeof(T);
  static constexpr bool is_float = T(0.5) != T(0);
  static constexpr bool is_signed = T(-1) < T(0);
  static constexpr pq_ulong most = ~0ull >> (64 - bits + is_signed);
  static constexpr pq_long least = is_signed ? -(pq_long)most - 1 : 0;
};

// In OpenCL a division by zero, or one that overflows, gives some value. A processor would trap.
PQ_GENERIC constexpr T pq_divisor(T a, T b) {
#if defined(PQ_CUDA) || defined(__AMDGCN__)
  return b;
#else
  bool overflows = pq_traits<T>::is_signed && a == (T)pq_traits<T>::least && b == (T)-1;
  return b == 0 || overflows ? 1 : b;
#endif
}

PQ_GENERIC constexpr T pq_quotient(T a, T b) { return a / pq_divisor(a, b); }

PQ_GENERIC constexpr T pq_modulo(T a, T b) { return a % pq_divisor(a, b); }

PQ_GENERIC pq_bits<T> pq_abs_diff(T a, T b) {
  return a > b ? (pq_bits<T>)a - (pq_bits<T>)b : (pq_bits<T>)b - (pq_bits<T>)a;
}

PQ_GENERIC pq_bits<T> pq_abs(T x) { return pq_abs_diff(x, T(0)); }

PQ_GENERIC T pq_add_sat(T a, T b) {
  T sum = (pq_bits<T>)a + (pq_bits<T>)b;
  if (b < 0) return sum > a ? (T)pq_traits<T>::least : sum;
  return sum < a ? (T)pq_traits<T>::most : sum;
}

PQ_GENERIC T pq_sub_sat(T a, T b) {
  T difference = (pq_bits<T>)a - (pq_bits<T>)b;
  if (b < 0) return difference < a ? (T)pq_traits<T>::most : difference;
  return difference > a ? (T)pq_traits<T>::least : difference;
}

PQ_GENERIC T pq_hadd(T a, T b) { return (a >> 1) + (b >> 1) + (a & b & 1); }

PQ_GENERIC T pq_rhadd(T a, T b) { return (a >> 1) + (b >> 1) + ((a | b) & 1); }

PQ_GENERIC T pq_clz(T x) {
  pq_ulong wide = (pq_bits<T>)x;
#if defined(PQ_CUDA)
  return __clzll(wide) - (64 - pq_traits<T>::bits);
#else
  return (wide ? __builtin_clzll(wide) : 64) - (64 - pq_traits<T>::bits);
#endif
}

// For Arm, g++ 12 packs narrow lanes into one word and counts them together, unless they seem wide.
PQ_GENERIC T pq_popcount(T x) {
#if defined(PQ_CUDA)
  return __popcll((pq_bits<T>)x);
#else
#if defined(PQ_GCC)
  if constexpr (sizeof(T) < 8) return __builtin_popcountll((pq_bits<T>)x | 1ull << 63) - 1;
#endif
  return __builtin_popcountll((pq_bits<T>)x);
#endif
}

PQ_GENERIC T pq_mul_hi(T a, T b) {
  if constexpr (sizeof(T) < 8) {
    return (pq_ulong)a * (pq_ulong)b >> pq_traits<T>::bits;
  } else {
#if defined(PQ_CUDA)
    pq_ulong high = __umul64hi(a, b);
#elif defined(__SIZEOF_INT128__)
    pq_ulong high = (unsigned __int128)(pq_ulong)a * (pq_ulong)b >> 64;
#else
    pq_ulong a0 = (pq_uint)a, a1 = (pq_ulong)a >> 32, b0 = (pq_uint)b, b1 = (pq_ulong)b >> 32;
    pq_ulong middle = a1 * b0 + (a0 * b0 >> 32);
    pq_ulong high = a1 * b1 + (middle >> 32) + ((a0 * b1 + (pq_uint)middle) >> 32);
#endif
    return high - (a < 0 ? b : 0) - (b < 0 ? a : 0);
  }
}

PQ_GENERIC T pq_mad_hi(T a, T b, T c) { return (pq_bits<T>)pq_mul_hi(a, b) + (pq_bits<T>)c; }

// The exact result has two words, and fits if the high one only extends the low one's sign.
PQ_GENERIC T pq_mad_sat(T a, T b, T c) {
  typedef pq_bits<T> U;
  U product = (pq_ulong)a * (pq_ulong)b;
  U low = product + (U)c;
  T high = (U)pq_mul_hi(a, b) + (low < product) - (c < 0);
  if (high == ((T)low < 0 ? (T)-1 : (T)0)) return low;
  return high < 0 ? (T)pq_traits<T>::least : (T)pq_traits<T>::most;
}

PQ_GENERIC T pq_mul24(T a, T b) { return (pq_uint)a * (pq_uint)b; }

PQ_GENERIC T pq_mad24(T a, T b, T c) { return (pq_uint)a * (pq_uint)b + (pq_uint)c; }

PQ_GENERIC T pq_rotate(T x, T count) {
  constexpr int mask = pq_traits<T>::bits - 1;
  return (pq_bits<T>)x << (count & mask) | (pq_bits<T>)x >> (-(pq_uint)count & mask);
}

template <class R, class T, class U> PQ_FN R pq_upsample(T high, U low) {
  return (pq_ulong)high << pq_traits<T>::bits | low;
}

PQ_GENERIC T pq_max(T a, T b) {
  if constexpr (pq_traits<T>::is_float) return pq_fmax(a, b);
  else return a < b ? b : a;
}

PQ_GENERIC T pq_min(T a, T b) {
  if constexpr (pq_traits<T>::is_float) return pq_fmin(a, b);
  else return b < a ? b : a;
}

PQ_GENERIC T pq_clamp(T x, T low, T high) { return pq_min(pq_max(x, low), high); }
