// A group counts its share of the elements in local memory, and then adds those counts to the result.

#ifndef T
#define T float
#define WIDE float
#define MAX_GROUP 256
#define LOADS 16
#define SAMPLED_SLOTS 2048
#endif

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// Floats use `per_unit`. For integers, `whole` and `fraction` are that number in fixed point.
typedef struct {
    WIDE low, high, per_unit;
    uint whole;
    ulong fraction;
    uint count;
} Bins;

// Each slot counts for one bin: that of its own index, or if `is_sampled` the one in `owners`.
typedef struct {
    bool is_sampled;
    local uint *slots, *owners;
    global uint *counts;
} Counters;

bool is_inside(WIDE value, Bins bins) { return value >= bins.low && value <= bins.high; }

uint bin_of(WIDE value, Bins bins) {
#ifdef INTEGER
    uint units = (uint)value - (uint)bins.low;
    ulong rest = units * (bins.fraction >> 32) + mul_hi(units, (uint)bins.fraction);
    return units * bins.whole + (uint)(rest >> 32);
#else
    return min((uint)((value - bins.low) * bins.per_unit), bins.count - 1);
#endif
}

void count_one(WIDE value, Bins bins, Counters to) {
    if (!is_inside(value, bins))
        return;
    uint bin = bin_of(value, bins), slot = to.is_sampled ? bin % SAMPLED_SLOTS : bin;
    if (!to.is_sampled || to.owners[slot] == bin)
        atomic_inc(&to.slots[slot]);
    else
        atomic_inc(&to.counts[bin]);
}

// The elements form MAX_GROUP columns whatever the group's size. With constant offsets, the loads
// overlap and need no arithmetic.
void count_all(global const T *x, uint len, Bins bins, Counters to) {
    for (uint column = get_local_id(0); column < MAX_GROUP; column += get_local_size(0)) {
        uint i = column;
        for (; i + (LOADS - 1) * MAX_GROUP < len; i += LOADS * MAX_GROUP) {
            WIDE loaded[LOADS];
            for (uint k = 0; k < LOADS; k++)
                loaded[k] = (x + i)[k * MAX_GROUP];
            for (uint k = 0; k < LOADS; k++)
                count_one(loaded[k], bins, to);
        }
        for (; i < len; i += MAX_GROUP)
            count_one(x[i], bins, to);
    }
}

// `slots` has an element for each bin.
kernel void few_bins(global const T *x, ulong len, uint share, global uint *counts, uint count,
                     WIDE low, WIDE high, WIDE per_unit, uint whole, ulong fraction,
                     local uint *slots) {
    Bins bins = {low, high, per_unit, whole, fraction, count};
    ulong start = (ulong)get_group_id(0) * share;
    uint item = get_local_id(0), items = get_local_size(0);
    for (uint slot = item; slot < count; slot += items)
        slots[slot] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    count_all(x + start, min(len - start, (ulong)share), bins, (Counters){false, slots, slots, counts});
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint slot = item; slot < count; slot += items)
        if (slots[slot] > 0)
            atomic_add(&counts[slot], slots[slot]);
}

// The slots go to the bins of a sample, and the other bins are counted straight into the result. So
// the whole device does not queue up at a bin that has much of the data.
// `slots` has SAMPLED_SLOTS elements.
kernel void many_bins(global const T *x, ulong len, uint share, global uint *counts, uint count,
                      WIDE low, WIDE high, WIDE per_unit, uint whole, ulong fraction,
                      local uint *slots) {
    local uint owners[SAMPLED_SLOTS];
    Bins bins = {low, high, per_unit, whole, fraction, count};
    ulong start = (ulong)get_group_id(0) * share;
    uint own_len = min(len - start, (ulong)share);
    uint item = get_local_id(0), items = get_local_size(0);
    for (uint slot = item; slot < SAMPLED_SLOTS; slot += items)
        slots[slot] = owners[slot] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    // The step is odd, so that the sample does not keep to one column of a table.
    WIDE sample = x[start + item * (own_len / items | 1) % own_len];
    if (is_inside(sample, bins)) {
        uint bin = bin_of(sample, bins);
        atomic_xchg(&owners[bin % SAMPLED_SLOTS], bin);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    count_all(x + start, own_len, bins, (Counters){true, slots, owners, counts});
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint slot = item; slot < SAMPLED_SLOTS; slot += items)
        if (slots[slot] > 0)
            atomic_add(&counts[owners[slot]], slots[slot]);
}
