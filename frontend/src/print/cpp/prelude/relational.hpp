// Comparisons and selection.

PQ_GENERIC bool pq_isequal(T a, T b) { return a == b; }

PQ_GENERIC bool pq_isnotequal(T a, T b) { return a != b; }

PQ_GENERIC bool pq_isgreater(T a, T b) { return a > b; }

PQ_GENERIC bool pq_isgreaterequal(T a, T b) { return a >= b; }

PQ_GENERIC bool pq_isless(T a, T b) { return a < b; }

PQ_GENERIC bool pq_islessequal(T a, T b) { return a <= b; }

PQ_GENERIC bool pq_islessgreater(T a, T b) { return a < b || a > b; }

PQ_GENERIC bool pq_isordered(T a, T b) { return a == a && b == b; }

PQ_GENERIC bool pq_isunordered(T a, T b) { return a != a || b != b; }

PQ_GENERIC bool pq_isnan(T x) { return x != x; }

PQ_GENERIC bool pq_isinf(T x) { return pq_fabs(x) == (T)PQ_INFINITY; }

PQ_GENERIC bool pq_isfinite(T x) { return pq_fabs(x) < (T)PQ_INFINITY; }

PQ_GENERIC bool pq_isnormal(T x) {
  T least = sizeof(T) == 4 ? T(1.17549435e-38f) : T(2.2250738585072014e-308);
  return pq_isfinite(x) && pq_fabs(x) >= least;
}

PQ_GENERIC bool pq_signbit(T x) { return pq_as<pq_bits<T>>(x) >> (8 * sizeof(T) - 1); }

PQ_GENERIC int pq_any(T x) {
  bool found = false;
  for (int i = 0; i < pq_shape<T>::width; i++) found |= pq_lane(x, i) < 0;
  return found;
}

PQ_GENERIC int pq_all(T x) {
  bool every = true;
  for (int i = 0; i < pq_shape<T>::width; i++) every &= pq_lane(x, i) < 0;
  return every;
}

PQ_GENERIC T pq_bitselect(T no, T yes, T mask) {
  typedef pq_bits<T> U;
  return pq_as<T>(U((pq_as<U>(no) & ~pq_as<U>(mask)) | (pq_as<U>(yes) & pq_as<U>(mask))));
}

template <class T, class M> PQ_FN T pq_select(T no, T yes, M test) { return test ? yes : no; }

template <class T, class M> PQ_FN T pq_select_lane(T no, T yes, M test) {
  return pq_signbit(test) ? yes : no;
}

template <class R, class T, class M> PQ_FN R pq_shuffle2(T a, T b, M mask) {
  constexpr int width = pq_shape<T>::width;
  R result;
  for (int i = 0; i < pq_shape<R>::width; i++) {
    result.s[i] = mask.s[i] & width ? b.s[mask.s[i] % width] : a.s[mask.s[i] % width];
  }
  return result;
}

template <class R, class T, class M> PQ_FN R pq_shuffle(T a, M mask) {
  return pq_shuffle2<R>(a, a, mask);
}
