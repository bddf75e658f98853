// Loads, stores, copies and the atomics that follow from others.

template <class R, class S> PQ_FN R pq_vload(pq_ulong offset, S* from) {
  R result{};
  for (int i = 0; i < pq_shape<R>::width; i++) result.s[i] = from[offset * pq_shape<R>::width + i];
  return result;
}

template <class T, class S> PQ_FN void pq_vstore(T x, pq_ulong offset, S* to) {
  for (int i = 0; i < pq_shape<T>::width; i++) to[offset * pq_shape<T>::width + i] = x.s[i];
}

template <class R> PQ_FN R pq_vload_half(pq_ulong offset, pq_half* from) {
  R result{};
  from += offset * pq_shape<R>::width;
  for (int i = 0; i < pq_shape<R>::width; i++) pq_lane(result, i) = pq_from_half(from[i]);
  return result;
}

template <class R> PQ_FN R pq_vloada_half(pq_ulong offset, pq_half* from) {
  return pq_vload_half<R>(0, from + offset * (sizeof(R) / sizeof(float)));
}

template <int Mode, class T> PQ_FN void pq_vstore_half(T x, pq_ulong offset, pq_half* to) {
  to += offset * pq_shape<T>::width;
  for (int i = 0; i < pq_shape<T>::width; i++) to[i] = pq_to_half<Mode>(pq_lane(x, i));
}

template <int Mode, class T> PQ_FN void pq_vstorea_half(T x, pq_ulong offset, pq_half* to) {
  pq_vstore_half<Mode>(x, 0, to + offset * (sizeof(T) / sizeof(pq_lane_type<T>)));
}

// A scalar or pointer moves in one piece, and anything else in pieces as large as it allows.
template <class T> using pq_piece = typename pq_sized<alignof(T)>::type;

PQ_GENERIC T pq_read_volatile(T* from) {
  pq_array<pq_piece<T>, sizeof(T) / sizeof(pq_piece<T>)> pieces;
  volatile pq_piece<T>* next = (pq_piece<T>*)from;
  for (auto& piece : pieces.e) piece = *next++;
  return pq_as<T>(pieces);
}

PQ_GENERIC T pq_write_volatile(T* to, T value) {
  if constexpr (__is_class(T) || __is_union(T)) {
    auto pieces = pq_as<pq_array<pq_piece<T>, sizeof(T) / sizeof(pq_piece<T>)>>(value);
    volatile pq_piece<T>* next = (pq_piece<T>*)to;
    for (auto piece : pieces.e) *next++ = piece;
  } else {
    *(volatile T*)to = value;
  }
  return value;
}

// The compiler knows nothing of the result, and so checks and uses one and the same value.
PQ_INLINE pq_ulong pq_freeze(pq_ulong x) {
#if defined(__AMDGCN__)
  asm("" : "+v"(x));
#elif defined(__CUDA_ARCH__)
  asm("" : "+l"(x));
#else
  asm("" : "+r"(x));
#endif
  return x;
}

// A value that the whole group has.
PQ_INLINE pq_uint pq_agreed(pq_uint x) { return x; }

PQ_GENERIC void pq_prefetch(T*, pq_ulong) {}

// Each work-item copies its share at once, and `wait_group_events` is a barrier.
PQ_GENERIC void pq_copy_share(const pq_ids& pq, T* to, pq_ulong to_step, T* from, pq_ulong from_step, pq_ulong count) {
  pq_ulong item = 0, items = 1;
  for (int axis = 0; axis < 3; axis++) {
    item += items * pq_get_local_id(pq, axis);
    items *= pq_get_local_size(pq, axis);
  }
  for (pq_ulong i = item; i < count; i += items) to[i * to_step] = from[i * from_step];
}

template <int ToLocal, class T>
PQ_FN pq_ulong pq_async_work_group_strided_copy(const pq_ids& pq, T* to, T* from, pq_ulong count, pq_ulong stride, pq_ulong event) {
  pq_copy_share(pq, to, ToLocal ? 1 : stride, from, ToLocal ? stride : 1, count);
  return event;
}

template <int ToLocal, class T>
PQ_FN pq_ulong pq_async_work_group_copy(const pq_ids& pq, T* to, T* from, pq_ulong count, pq_ulong event) {
  return pq_async_work_group_strided_copy<ToLocal>(pq, to, from, count, 1, event);
}

PQ_FN pq_ulong pq_get_global_offset(const pq_ids&, pq_uint) { return 0; }

PQ_FN pq_uint pq_get_work_dim(const pq_ids& pq) { return pq.dimensions; }

PQ_FN void pq_device_fence() { pq_mem_fence(2); }

PQ_FN void pq_read_mem_fence(pq_uint flags) { pq_mem_fence(flags); }

PQ_FN void pq_write_mem_fence(pq_uint flags) { pq_mem_fence(flags); }

template <int Local, class T> PQ_FN T pq_atomic_sub(T* at, T x) {
  return pq_atomic_add<Local>(at, T(0 - (pq_bits<T>)x));
}

template <int Local, class T> PQ_FN T pq_atomic_inc(T* at) { return pq_atomic_add<Local>(at, T(1)); }

template <int Local, class T> PQ_FN T pq_atomic_dec(T* at) { return pq_atomic_add<Local>(at, T(-1)); }

// Stores `x` unless the word is on the wanted side of it already.
template <int Local, bool Raises, class T> PQ_FN T pq_atomic_bound(T* at, T x) {
  T old = *(volatile T*)at;
  while (Raises ? old < x : old > x) {
    T seen = pq_atomic_cmpxchg<Local>(at, old, x);
    if (seen == old) break;
    old = seen;
  }
  return old;
}

// Tells a union's constructors apart.
template <int Index> struct pq_member {};
