#include "check.h"

typedef struct { int before; atomic_uint count; atomic_flag taken; } Counter;

// It does not hide the functions for other types.
__attribute__((overloadable)) int atomic_fetch_xor(global float *at, int bits) { return -1; }

uint lower(volatile generic atomic_uint *anywhere, uint to) { return atomic_fetch_min(anywhere, to); }

CASE(newer_atomics_return_the_old_value) {
    global atomic_int *word = SPARE;
    atomic_init(word, 5);
    SAME(atomic_fetch_add(word, one), 5);
    SAME(atomic_fetch_sub_explicit(word, 8, memory_order_relaxed), 6);
    SAME(atomic_fetch_max_explicit(word, 12, memory_order_acq_rel, memory_scope_work_group), -2);
    SAME(atomic_fetch_xor(word, 5), 12);
    SAME(atomic_exchange(word, -7), 9);
    int expected = 3;
    SAME(atomic_compare_exchange_strong(word, &expected, 4), 0);
    SAME(expected, -7);
    SAME(atomic_compare_exchange_strong_explicit(word, &expected, 4, memory_order_acq_rel, memory_order_acquire), 1);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
    SAME(atomic_load(word), 4);

    local Counter counter;
    atomic_store(&counter.count, 1);
    atomic_flag_clear(&counter.taken);
    SAME(lower(&counter.count, UINT_MAX) + 10 * lower(SPARE, 3), 41);
    SAME(atomic_load(&counter.count), 1);
    SAME(atomic_flag_test_and_set(&counter.taken), 0);
    SAME(atomic_flag_test_and_set(&counter.taken), 1);
#if defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
    global atomic_long *wide = SPARE;
    atomic_store(wide, 1L << 40);
    SAME(atomic_fetch_min(wide, -(1L << 35)), 1L << 40);
    SAME(atomic_load(wide), -(1L << 35));
#endif
}

CASE(floats_are_added_and_bounded_atomically) {
    global atomic_float *real = SPARE;
    atomic_store(real, 1.5f);
    SAME_FLOAT(atomic_fetch_add(real, one), 1.5f);
    SAME_FLOAT(atomic_fetch_sub(real, 4), 2.5f);
    SAME_FLOAT(atomic_fetch_min(real, -2), -1.5f);
    SAME_FLOAT(atomic_fetch_max(real, -1.75f), -2);
    SAME_FLOAT(atomic_fetch_max(real, NAN), -1.75f);
    SAME_FLOAT(atomic_exchange(real, NAN), -1.75f);
    SAME(isnan(atomic_fetch_add(real, 1)), 1);
#ifdef __opencl_c_ext_fp64_local_atomic_add
    local atomic_double exact;
    atomic_init(&exact, 0x1p40);
    atomic_fetch_add(&exact, one);
    SAME((long)atomic_load(&exact), 0x10000000001);
#endif
}

// The last group to finish reads what all the others wrote.
kernel void gather(global atomic_float *sums, global atomic_uint *finished, global uint *parts) {
    local atomic_float own;
    if (get_local_id(0) == 0) atomic_init(&own, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add_explicit(&own, 0.5f, memory_order_relaxed, memory_scope_work_group);
    atomic_fetch_max_explicit(sums + 1, get_global_id(0), memory_order_relaxed);
    atomic_fetch_sub_explicit(sums + 2, 1, memory_order_relaxed);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) != 0) return;
    parts[get_group_id(0)] = 2 * atomic_load(&own);
    if (atomic_fetch_add_explicit(finished, 1, memory_order_acq_rel) + 1 < get_num_groups(0)) return;
    uint total = 0;
    for (uint group = 0; group < get_num_groups(0); group++) total += parts[group];
    atomic_store(sums, total);
}
