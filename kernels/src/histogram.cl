// A group counts one tile: in local memory if the bins fit there, else straight into the result.

#ifndef T
#define T float
#define WIDE float
#define TILE 32768
#endif
#define LOCAL_BINS 2048

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

uint bin_of(WIDE value, WIDE low, WIDE high, WIDE bins_per_unit, uint bins) {
#ifdef INTEGER
    return (uint)((ulong)((uint)value - (uint)low) * bins / ((ulong)((uint)high - (uint)low) + 1));
#else
    return min((uint)((value - low) * bins_per_unit), bins - 1);
#endif
}

kernel void histogram(global const T *x, ulong len, WIDE low, WIDE high, WIDE bins_per_unit,
                      global uint *counts, uint bins) {
    local uint own[LOCAL_BINS];
    uint item = get_local_id(0), items = get_local_size(0);
    uint own_bins = bins <= LOCAL_BINS ? bins : 0;
    for (uint bin = item; bin < own_bins; bin += items)
        own[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    ulong start = (ulong)get_group_id(0) * TILE;
    uint count = (uint)min(len - start, (ulong)TILE);
    for (uint i = item; i < count; i += items) {
        WIDE value = x[start + i];
        if (value >= low && value <= high) {
            uint bin = bin_of(value, low, high, bins_per_unit, bins);
            if (own_bins > 0)
                atomic_inc(&own[bin]);
            else
                atomic_inc(&counts[bin]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint bin = item; bin < own_bins; bin += items)
        if (own[bin] > 0)
            atomic_add(&counts[bin], own[bin]);
}
