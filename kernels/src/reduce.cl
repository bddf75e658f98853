// A group reduces one tile to one number. The order is fixed, so results repeat exactly.

#ifndef T
#define T float
#define WRAPPING float
#define MAX_GROUP 256
#define LOADS 16
#endif
#define TILE (LOADS * MAX_GROUP)

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

T plus(T a, T b) { return (T)((WRAPPING)a + (WRAPPING)b); }
// `best` starts as an infinity, so a NaN never replaces it.
T lesser(T best, T other) { return other < best ? other : best; }
T greater(T best, T other) { return other > best ? other : best; }

// Only `tile_dot` reads `y`. The group's size is a power of two.
#define REDUCTION(name, combine, term)                                                         \
    kernel void name(global const T *x, global const T *y, ulong len, T identity,              \
                     global T *results) {                                                      \
        local T partial[MAX_GROUP];                                                            \
        ulong start = (ulong)get_group_id(0) * TILE;                                           \
        uint count = (uint)min(len - start, (ulong)TILE);                                      \
        uint item = get_local_id(0), items = get_local_size(0);                                \
        T own = identity;                                                                      \
        for (uint first = item; first < count; first += LOADS * items) {                       \
            T terms[LOADS];                                                                    \
            for (uint k = 0; k < LOADS; k++) {                                                 \
                ulong i = start + min(first + k * items, count - 1);                           \
                terms[k] = (T)(term);                                                          \
            }                                                                                  \
            for (uint k = 0; k < LOADS; k++)                                                   \
                own = combine(own, first + k * items < count ? terms[k] : identity);           \
        }                                                                                      \
        partial[item] = own;                                                                   \
        for (uint distance = items / 2; distance > 0; distance /= 2) {                         \
            barrier(CLK_LOCAL_MEM_FENCE);                                                      \
            if (item < distance)                                                               \
                partial[item] = combine(partial[item], partial[item + distance]);              \
        }                                                                                      \
        if (item == 0)                                                                         \
            results[get_group_id(0)] = partial[0];                                             \
    }

REDUCTION(tile_sum, plus, x[i])
REDUCTION(tile_dot, plus, (WRAPPING)x[i] * (WRAPPING)y[i])
REDUCTION(tile_min, lesser, x[i])
REDUCTION(tile_max, greater, x[i])
