// What is special to the host: running groups, ids, atomics and signals.

// `HostGeometry`.
struct pq_geometry {
  pq_ulong global[3], group[3], dimensions;
  pq_ulong items() const { return group[0] * group[1] * group[2]; }
};

struct pq_ids {
  pq_ulong global_id[3], local_id[3], group_id[3], global_size[3], local_size[3], num_groups[3];
  pq_uint dimensions;
  // Where the kernel's `local` variables lie.
  char* memory;
};

// With constant indices only, the ids can live in registers.
PQ_INLINE pq_ulong pq_on_axis(const pq_ulong (&values)[3], pq_uint axis, pq_ulong beyond) {
  return axis == 0 ? values[0] : axis == 1 ? values[1] : axis == 2 ? values[2] : beyond;
}

PQ_INLINE pq_ulong pq_get_global_id(const pq_ids& pq, pq_uint axis) { return pq_on_axis(pq.global_id, axis, 0); }

PQ_INLINE pq_ulong pq_get_local_id(const pq_ids& pq, pq_uint axis) { return pq_on_axis(pq.local_id, axis, 0); }

PQ_INLINE pq_ulong pq_get_group_id(const pq_ids& pq, pq_uint axis) { return pq_on_axis(pq.group_id, axis, 0); }

PQ_INLINE pq_ulong pq_get_global_size(const pq_ids& pq, pq_uint axis) { return pq_on_axis(pq.global_size, axis, 1); }

PQ_INLINE pq_ulong pq_get_local_size(const pq_ids& pq, pq_uint axis) { return pq_on_axis(pq.local_size, axis, 1); }

PQ_INLINE pq_ulong pq_get_num_groups(const pq_ids& pq, pq_uint axis) { return pq_on_axis(pq.num_groups, axis, 1); }

PQ_INLINE char* pq_local_memory(const pq_ids& pq, pq_ulong offset) { return pq.memory + offset; }

// One allocation for a call's work-group memory and frames.
struct pq_arena {
  pq_ulong size;
  void* block = nullptr;
  char* base = nullptr;
  static pq_ulong round_up(pq_ulong bytes, pq_ulong unit) { return (bytes + unit - 1) & -unit; }
  pq_ulong reserve(pq_ulong bytes, pq_ulong align) {
    pq_ulong at = round_up(size, align < 128 ? 128 : align);
    size = at + bytes;
    return at;
  }
  bool allocate() {
    if (size == 0) return true;
    if (size + 4096 > (pq_size)-1) return false;
    block = __builtin_malloc(size + 4096);
    base = (char*)(pq_size)round_up((pq_size)block, 4096);
    return block;
  }
  ~pq_arena() { __builtin_free(block); }
};

PQ_GENERIC T pq_read_unaligned(const void* from) {
  T value;
  PQ_COPY(&value, from, sizeof value);
  return value;
}

PQ_INLINE pq_ids pq_first_group(const pq_geometry& geometry, pq_ulong first, char* memory) {
  pq_ids pq{};
  for (int axis = 0; axis < 3; axis++) {
    pq.global_size[axis] = geometry.global[axis];
    pq.local_size[axis] = geometry.group[axis];
    pq.num_groups[axis] = (geometry.global[axis] - 1) / geometry.group[axis] + 1;
    pq.group_id[axis] = first % pq.num_groups[axis];
    first /= pq.num_groups[axis];
  }
  pq.dimensions = geometry.dimensions;
  pq.memory = memory;
  return pq;
}

// Moves on by `count` groups, which do not pass the end of the row.
PQ_INLINE void pq_next_group(pq_ids& pq, pq_ulong count) {
  if ((pq.group_id[0] += count) < pq.num_groups[0]) return;
  pq.group_id[0] = 0;
  if (++pq.group_id[1] < pq.num_groups[1]) return;
  pq.group_id[1] = 0;
  pq.group_id[2]++;
}

// Visits the work-items of `count` groups along the first axis, which is counted in `Index`.
template <class Index, class F> PQ_INLINE void pq_each_item(pq_ids pq, pq_ulong count, F visit) {
  pq_ulong from[3], to[3];
  for (int axis = 0; axis < 3; axis++) {
    from[axis] = pq.group_id[axis] * pq.local_size[axis];
    to[axis] = pq_min(from[axis] + pq.local_size[axis] * (axis ? 1 : count), pq.global_size[axis]);
  }
  Index first = from[0], end = to[0];
  if (first < 0) __builtin_unreachable();
  for (pq_ulong z = from[2]; z < to[2]; z++) {
    for (pq_ulong y = from[1]; y < to[1]; y++) {
      for (Index x = first; x < end; x++) {
        pq.global_id[0] = x, pq.global_id[1] = y, pq.global_id[2] = z;
        pq.local_id[0] = x - first, pq.local_id[1] = y - from[1], pq.local_id[2] = z - from[2];
        visit(pq);
      }
    }
  }
}

template <class Index, bool ObservesGroups, class F>
PQ_INLINE void pq_run_groups(pq_ids pq, pq_ulong left, F item) {
  while (left > 0) {
    pq_ulong count = ObservesGroups ? 1 : pq_min(left, pq.num_groups[0] - pq.group_id[0]);
    pq_each_item<Index>(pq, count, item);
    pq_next_group(pq, count);
    left -= count;
  }
}

// Most kernels keep their id in an `int`, which vectorises only if the loop counts in one too. The
// copy for longer rows is cold, so that it costs little to compile.
template <bool ObservesGroups, class F>
static __attribute__((cold, noinline)) void pq_run_long_rows(pq_ids pq, pq_ulong groups, F item) {
  pq_run_groups<pq_ulong, ObservesGroups>(pq, groups, item);
}

// Runs a kernel that has no barrier.
template <bool ObservesGroups, class F>
PQ_INLINE void pq_run(const pq_geometry& geometry, pq_ulong first, pq_ulong end, char* memory, F item) {
  pq_ids pq = pq_first_group(geometry, first, memory);
  if (geometry.global[0] >> 31) pq_run_long_rows<ObservesGroups>(pq, end - first, item);
  else pq_run_groups<int, ObservesGroups>(pq, end - first, item);
}

// Steps every work-item that is in `state`. States up to `Known` get a loop of their own. Returns
// the next state of a group that is in step.
template <int Known, bool InStep, class Frame, class Group, class F>
PQ_INLINE int pq_step_group(pq_ids pq, Frame* frame, Group& group, int state, F step) {
  if constexpr (Known > 0) {
    if (state != Known) return pq_step_group<Known - 1, InStep>(pq, frame, group, state, step);
  }
  const int now = Known < 0 ? state : Known, width = pq.local_size[0];
  const Group before = group;
  // Not `pq_each_item`, which counts global ids and clips partial groups: a scan takes twice as long.
  if (width < 1 || pq.local_size[1] < 1 || pq.local_size[2] < 1) __builtin_unreachable();
  for (pq_ulong z = 0; z < pq.local_size[2]; z++) {
    for (pq_ulong y = 0; y < pq.local_size[1]; y++) {
      for (int x = 0; x < width; x++, frame++) {
        pq.local_id[0] = x, pq.local_id[1] = y, pq.local_id[2] = z;
        pq.global_id[0] = pq.group_id[0] * pq.local_size[0] + x;
        pq.global_id[1] = pq.group_id[1] * pq.local_size[1] + y;
        pq.global_id[2] = pq.group_id[2] * pq.local_size[2] + z;
        if constexpr (InStep) state = step(pq, *frame, group = before, now);
        else if (Known == 0 || frame->m0_state == now) frame->m0_state = step(pq, *frame, group, now);
      }
    }
  }
  return state;
}

// Runs a kernel that has barriers. A work-item that has returned is in state -1, and the others go
// on without it, as they do on a GPU.
template <int Known, bool InStep, class Group, class Frame, class F>
PQ_INLINE void pq_run_in_steps(const pq_geometry& geometry, pq_ulong first, pq_ulong end, char* memory, Frame* frames, F step) {
  Frame* last = frames + geometry.items() - 1;
  for (pq_ids pq = pq_first_group(geometry, first, memory); first < end; first++) {
    Group group{};
    if constexpr (!InStep && Known < 0) {
      for (Frame* frame = frames; frame <= last; frame++) frame->m0_state = 0;
    }
    Frame* lead = frames;
    for (int state = 0; state >= 0;) {
      state = pq_step_group<Known, InStep>(pq, frames, group, state, step);
      if constexpr (!InStep) {
        while (lead->m0_state < 0 && lead < last) lead++;
        state = lead->m0_state;
      }
    }
    pq_next_group(pq, 1);
  }
}

// Runs the groups of a checked kernel a few at a time, until one of two words is set.
template <class F>
PQ_INLINE void pq_until_stopped(const pq_geometry& geometry, pq_ulong first, pq_ulong end, void* stop, void* request, F run) {
  const pq_ulong slice = 16384 / geometry.items() + 1;
  while (first < end && !*(volatile pq_uint*)stop && !*(volatile pq_uint*)request) {
    pq_ulong next = first + pq_min(slice, end - first);
    run(first, next);
    first = next;
  }
}

// One thread runs a whole group, so `local` memory needs no atomic instructions.
PQ_GENERIC T pq_exchange(T* at, T x) {
  T old = *at;
  *at = x;
  return old;
}

template <int Local, class T> PQ_FN T pq_atomic_add(T* at, T x) {
  return Local ? pq_exchange(at, T((pq_bits<T>)*at + x)) : __atomic_fetch_add(at, x, __ATOMIC_SEQ_CST);
}

template <int Local, class T> PQ_FN T pq_atomic_and(T* at, T x) {
  return Local ? pq_exchange(at, T(*at & x)) : __atomic_fetch_and(at, x, __ATOMIC_SEQ_CST);
}

template <int Local, class T> PQ_FN T pq_atomic_or(T* at, T x) {
  return Local ? pq_exchange(at, T(*at | x)) : __atomic_fetch_or(at, x, __ATOMIC_SEQ_CST);
}

template <int Local, class T> PQ_FN T pq_atomic_xor(T* at, T x) {
  return Local ? pq_exchange(at, T(*at ^ x)) : __atomic_fetch_xor(at, x, __ATOMIC_SEQ_CST);
}

template <int Local, class T> PQ_FN T pq_atomic_xchg(T* at, T x) {
  if (Local) return pq_exchange(at, x);
  return pq_as<T>(__atomic_exchange_n((pq_bits<T>*)at, pq_as<pq_bits<T>>(x), __ATOMIC_SEQ_CST));
}

template <int Local, class T> PQ_FN T pq_atomic_cmpxchg(T* at, T expected, T x) {
  if (Local) return pq_exchange(at, *at == expected ? x : *at);
  __atomic_compare_exchange_n(at, &expected, x, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  return expected;
}

template <int Local, class T> PQ_FN T pq_atomic_min(T* at, T x) { return pq_atomic_bound<Local, false>(at, x); }

template <int Local, class T> PQ_FN T pq_atomic_max(T* at, T x) { return pq_atomic_bound<Local, true>(at, x); }

// Bit 1 is `CLK_GLOBAL_MEM_FENCE`.
PQ_FN void pq_mem_fence(pq_uint flags) {
  if (flags & 2) __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

PQ_GENERIC T pq_load(T* signal) { return __atomic_load_n(signal, __ATOMIC_ACQUIRE); }

PQ_GENERIC void pq_store(T* signal, T x) { __atomic_store_n(signal, x, __ATOMIC_RELEASE); }

// The program that loaded this may never flush C's buffers.
extern "C" int fflush(void*);
template <class... A> PQ_FN int pq_printf(pq_char* format, A... values) {
  bool failed = __builtin_printf((const char*)format, values...) < 0;
  fflush(nullptr);
  return -failed;
}
