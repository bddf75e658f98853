// A group takes one tile. Each work-item loads all its inputs before it stores, so that the loads
// overlap although the output may be one of the inputs.

#ifndef T
#define T float
#define WRAPPING float
#define MAX_GROUP 256
#define LOADS 4
#endif
#define TILE (LOADS * MAX_GROUP)

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define FILL_TILE(out, expression)                                                    \
    ulong start = (ulong)get_group_id(0) * TILE;                                      \
    uint count = (uint)min(len - start, (ulong)TILE), items = get_local_size(0);      \
    for (uint first = get_local_id(0); first < count; first += LOADS * items) {       \
        T results[LOADS];                                                             \
        for (uint k = 0; k < LOADS; k++) {                                            \
            ulong i = start + first + k * items;                                      \
            results[k] = first + k * items < count ? (T)(expression) : (T)0;          \
        }                                                                             \
        for (uint k = 0; k < LOADS; k++)                                              \
            if (first + k * items < count)                                            \
                out[start + first + k * items] = results[k];                          \
    }

#define BINARY(name, expression)                                                      \
    kernel void name(global const T *a, global const T *b, global T *out, ulong len) { \
        FILL_TILE(out, expression)                                                    \
    }

T lesser(T a, T b) { return b < a || a != a ? b : a; }
T greater(T a, T b) { return b > a || a != a ? b : a; }

BINARY(add, (WRAPPING)a[i] + (WRAPPING)b[i])
BINARY(subtract, (WRAPPING)a[i] - (WRAPPING)b[i])
BINARY(multiply, (WRAPPING)a[i] * (WRAPPING)b[i])
BINARY(minimum, lesser(a[i], b[i]))
BINARY(maximum, greater(a[i], b[i]))
#ifndef INTEGER
BINARY(divide, a[i] / b[i])
#endif

// The factor is `*stored` if `is_stored`, and otherwise `given`.
kernel void axpy(T given, global const T *stored, uint is_stored, global const T *x, global T *y,
                 ulong len) {
    WRAPPING factor = is_stored ? *stored : given;
    FILL_TILE(y, factor * (WRAPPING)x[i] + (WRAPPING)y[i])
}

kernel void scale(T given, global const T *stored, uint is_stored, global T *x, ulong len) {
    WRAPPING factor = is_stored ? *stored : given;
    FILL_TILE(x, factor * (WRAPPING)x[i])
}
