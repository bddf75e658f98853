// A group reduces one tile to one number. The order is fixed, so results repeat exactly.

#ifndef T
#define T float
#define WIDE float
#define RESULT float
#define WRAPPING float
#define MAX_GROUP 256
#define LOADS 16
#endif
#define TILE (LOADS * MAX_GROUP)
// The work-items that combine the results of the others: two steps, where halving takes eight.
#define GATHERERS 16

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

WIDE plus(WIDE a, WIDE b) { return (WIDE)((WRAPPING)a + (WRAPPING)b); }
// `best` starts as an infinity, so a NaN never replaces it.
WIDE lesser(WIDE best, WIDE other) { return other < best ? other : best; }
WIDE greater(WIDE best, WIDE other) { return other > best ? other : best; }

// Only `tile_dot` reads `y`. A full tile has a path of its own with constant offsets, because on a
// fast GPU the arithmetic of addresses and bounds would cost more than the loads.
#define REDUCTION(name, combine, term)                                                    \
    kernel void name(global const T *x, global const T *y, ulong len, WIDE identity,      \
                     global RESULT *results) {                                            \
        local WIDE partial[MAX_GROUP];                                                    \
        ulong start = (ulong)get_group_id(0) * TILE;                                      \
        uint count = (uint)min(len - start, (ulong)TILE);                                 \
        uint item = get_local_id(0), items = get_local_size(0);                           \
        WIDE own = identity;                                                              \
        if (count == TILE && items == MAX_GROUP) {                                        \
            WIDE terms[LOADS];                                                            \
            for (uint k = 0; k < LOADS; k++) {                                            \
                ulong i = start + item + k * MAX_GROUP;                                   \
                terms[k] = (WIDE)(term);                                                  \
            }                                                                             \
            for (uint k = 0; k < LOADS; k++)                                              \
                own = combine(own, terms[k]);                                             \
        } else {                                                                          \
            for (ulong i = start + item; i < start + count; i += items)                   \
                own = combine(own, (WIDE)(term));                                         \
        }                                                                                 \
        partial[item] = own;                                                              \
        barrier(CLK_LOCAL_MEM_FENCE);                                                     \
        if (item < GATHERERS) {                                                           \
            for (uint other = item + GATHERERS; other < items; other += GATHERERS)        \
                own = combine(own, partial[other]);                                       \
            partial[item] = own;                                                          \
        }                                                                                 \
        barrier(CLK_LOCAL_MEM_FENCE);                                                     \
        if (item == 0) {                                                                  \
            for (uint other = 1; other < GATHERERS && other < items; other++)             \
                own = combine(own, partial[other]);                                       \
            results[get_group_id(0)] = own;                                               \
        }                                                                                 \
    }

REDUCTION(tile_sum, plus, x[i])
REDUCTION(tile_dot, plus, (WRAPPING)x[i] * (WRAPPING)y[i])
REDUCTION(tile_min, lesser, x[i])
REDUCTION(tile_max, greater, x[i])
