// The geometric functions, which take scalars too.

template <class T> struct pq_shape {
  typedef T lane;
  static constexpr int width = 1;
};
template <class T, int N> struct pq_shape<pq_vector<T, N>> {
  typedef T lane;
  static constexpr int width = N;
};

template <class T> using pq_lane_type = typename pq_shape<T>::lane;

PQ_GENERIC T& pq_lane(T& x, int) { return x; }
template <class T, int N> PQ_FN T& pq_lane(pq_vector<T, N>& x, int i) { return x.s[i]; }

PQ_GENERIC T pq_cross(T a, T b) {
  return {{pq_mad(a.s[1], b.s[2], -a.s[2] * b.s[1]), pq_mad(a.s[2], b.s[0], -a.s[0] * b.s[2]),
           pq_mad(a.s[0], b.s[1], -a.s[1] * b.s[0]), 0}};
}

PQ_GENERIC pq_lane_type<T> pq_dot(T a, T b) {
  auto sum = pq_lane(a, 0) * pq_lane(b, 0);
  for (int i = 1; i < pq_shape<T>::width; i++) sum = pq_mad(pq_lane(a, i), pq_lane(b, i), sum);
  return sum;
}

PQ_GENERIC T pq_scaled(T x, pq_lane_type<T> factor) {
  for (int i = 0; i < pq_shape<T>::width; i++) pq_lane(x, i) *= factor;
  return x;
}

PQ_GENERIC T pq_difference(T a, T b) {
  for (int i = 0; i < pq_shape<T>::width; i++) pq_lane(a, i) -= pq_lane(b, i);
  return a;
}

// A power of two by which to scale a vector so that this sum of its squares becomes exact enough.
PQ_FN float pq_rescale(float sum) { return sum > 0x1p120f ? 0x1p-70f : sum < 0x1p-100f ? 0x1p100f : 1; }
PQ_FN double pq_rescale(double sum) { return sum > 0x1p1000 ? 0x1p-600 : sum < 0x1p-900 ? 0x1p600 : 1; }

PQ_GENERIC pq_lane_type<T> pq_fast_length(T x) { return pq_sqrt(pq_dot(x, x)); }

PQ_GENERIC pq_lane_type<T> pq_length(T x) {
  auto scale = pq_rescale(pq_dot(x, x));
  return scale == 1 ? pq_fast_length(x) : pq_fast_length(pq_scaled(x, scale)) / scale;
}

PQ_GENERIC pq_lane_type<T> pq_distance(T a, T b) { return pq_length(pq_difference(a, b)); }

PQ_GENERIC pq_lane_type<T> pq_fast_distance(T a, T b) { return pq_fast_length(pq_difference(a, b)); }

PQ_GENERIC T pq_fast_normalize(T x) {
  auto sum = pq_dot(x, x);
  return sum == 0 ? x : pq_scaled(x, pq_rsqrt(sum));
}

PQ_GENERIC T pq_normalize(T x) {
  x = pq_scaled(x, pq_rescale(pq_dot(x, x)));
  if (pq_isinf(pq_dot(x, x))) {
    for (int i = 0; i < pq_shape<T>::width; i++) {
      pq_lane(x, i) = pq_copysign((pq_lane_type<T>)pq_isinf(pq_lane(x, i)), pq_lane(x, i));
    }
  }
  return pq_fast_normalize(x);
}
