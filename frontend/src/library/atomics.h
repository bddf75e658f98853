// The atomics of OpenCL C 2.0, as those of 1.2 between fences. `T` is the type of the value, and `W`
// the unsigned integer of its size. `SPACE` is where it lies, and `FLAGS` the fence for that memory.

// Some drivers need the flags of a fence to be a literal.
void fence(uint flags, int scope) {
    bool is_wide = scope == memory_scope_device || scope == memory_scope_all_devices;
    if (flags & CLK_LOCAL_MEM_FENCE) mem_fence(CLK_LOCAL_MEM_FENCE);
    if (flags & ~CLK_LOCAL_MEM_FENCE) {
        if (is_wide) pq_device_fence();
        else mem_fence(CLK_GLOBAL_MEM_FENCE);
    }
}

#if defined(IS_atomic_work_item_fence)
void ordered_fence(uint flags, int order, int scope) {
    if (order != memory_order_relaxed) fence(flags, scope);
}
#else

void release(int order, int scope) {
    if (order >= memory_order_release) fence(FLAGS, scope);
}

void acquire(int order, int scope) {
    if (order != memory_order_relaxed && order != memory_order_release) fence(FLAGS, scope);
}

#define WORD(at) ((volatile SPACE W *)(at))

#if defined(IS_atomic_compare_exchange)
bool compare_exchange(A0 at, A1 expected, T desired, int success, int failure, int scope) {
    W due = AS_W(*expected);
    release(max(success, failure), scope);
    W found = atomic_cmpxchg(WORD(at), due, AS_W(desired));
    acquire(found == due ? success : failure, scope);
    if (found != due) *expected = AS_T(found);
    return found == due;
}
#else

#if defined(IS_atomic_load)
// In OpenCL C 1.2, only an atomic function is sure to get past a cache that is not coherent.
T change(A0 at, T x) { return AS_T(atomic_add(WORD(at), (W)0)); }
#elif defined(IS_atomic_exchange)
T change(A0 at, T x) { return AS_T(atomic_xchg(WORD(at), AS_W(x))); }
#elif defined(OPERATION)
T change(A0 at, T x) { return OPERATION(at, x); }
#elif defined(IS_atomic_fetch_add)
T change(A0 at, T x) { return pq_atomic_add_real(at, x); }
#elif defined(IS_atomic_fetch_sub)
T change(A0 at, T x) { return pq_atomic_add_real(at, -x); }
#else
#if defined(IS_atomic_fetch_min)
#define COMBINED fmin(value, x)
#elif defined(IS_atomic_fetch_max)
#define COMBINED fmax(value, x)
#else
#define COMBINED (value + x)
#endif

// Bits are compared, as a NaN is unequal to itself. A wrong first guess costs one more turn.
T change(A0 at, T x) {
    W old = 0;
    for (;;) {
        T value = AS_T(old);
        W found = atomic_cmpxchg(WORD(at), old, AS_W(COMBINED));
        if (found == old) return value;
        old = found;
    }
}
#endif

#if !defined(IS_atomic_add_real)
T ordered_change(A0 at, T x, int order, int scope) {
    release(order, scope);
    T old = change(at, x);
    acquire(order, scope);
    return old;
}
#endif
#endif
#endif
