#include "check.h"

// A program of OpenCL C 1.2 may have given any newer name a meaning of its own.
int ctz(int x) { return x + 1; }
int atomic_load(global ulong *p, int x) { return 2 * x; }
typedef struct { int value; } atomic_int;
enum { memory_order_relaxed = 30, CLK_FILTER_LINEAR = 400 };
constant float HALF_MAX = 5000;

CASE(a_programs_own_names_hide_newer_built_in_ones) {
    int generic = ctz(V(8));
    atomic_int read_imagef = {atomic_load(notes, generic)};
    SAME(read_imagef.value + memory_order_relaxed + CLK_FILTER_LINEAR + (int)HALF_MAX, 5448);
}
