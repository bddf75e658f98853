// A group sums up one tile, starting from the total of the tiles before it. A single pass would
// move less memory, but needs groups to wait for each other, which OpenCL does not promise to end.

#ifndef T
#define T float
#define WRAPPING float
#define MAX_GROUP 256
#define LOADS 16
#endif
#define TILE (LOADS * MAX_GROUP)
// A gap after every 32 elements keeps the runs of neighbouring work-items in different banks.
#define SLOT(i) ((i) + (i) / 32)

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// `totals[n]` is the sum of tiles 0 to n. `tile` has SLOT(TILE) elements.
// The group's size is a power of two.
kernel void tile_prefix_sum(global const T *x, global const WRAPPING *totals,
                            global T *out, ulong len, uint inclusive,
                            local WRAPPING *tile) {
    local WRAPPING run_totals[2][MAX_GROUP];
    // From the back, where summing the tiles has left the input in the cache.
    size_t number = get_num_groups(0) - 1 - get_group_id(0);
    ulong start = (ulong)number * TILE;
    uint count = (uint)min(len - start, (ulong)TILE);
    uint item = get_local_id(0), items = get_local_size(0);
    WRAPPING sum = number > 0 ? totals[number - 1] : 0;
    x += start;
    out += start;

    // With constant offsets, the loads of a full tile overlap and need no arithmetic.
    bool is_full = count == TILE && items == MAX_GROUP;
    if (is_full) {
        WRAPPING loaded[LOADS];
        for (uint k = 0; k < LOADS; k++)
            loaded[k] = (x + item)[k * MAX_GROUP];
        for (uint k = 0; k < LOADS; k++)
            tile[SLOT(item) + k * SLOT(MAX_GROUP)] = loaded[k];
    } else {
        for (uint i = item; i < TILE; i += items)
            tile[SLOT(i)] = i < count ? x[i] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // From here each work-item has a run of adjacent elements.
    uint run = TILE / items, run_start = item * run;
    WRAPPING total = 0;
    for (uint first = run_start; first < run_start + run; first += LOADS)
        for (uint k = 0; k < LOADS; k++)
            total += tile[SLOT(first) + k];

    uint side = 0;
    run_totals[side][item] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint distance = 1; distance < items; distance *= 2) {
        if (item >= distance)
            total += run_totals[side][item - distance];
        side = 1 - side;
        run_totals[side][item] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    if (item > 0)
        sum += run_totals[side][item - 1];
    for (uint first = run_start; first < run_start + run; first += LOADS)
        for (uint k = 0; k < LOADS; k++) {
            WRAPPING before = sum;
            sum += tile[SLOT(first) + k];
            tile[SLOT(first) + k] = inclusive ? sum : before;
        }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (is_full) {
        for (uint k = 0; k < LOADS; k++)
            (out + item)[k * MAX_GROUP] = tile[SLOT(item) + k * SLOT(MAX_GROUP)];
    } else {
        for (uint i = item; i < count; i += items)
            out[i] = tile[SLOT(i)];
    }
}
