#include "check.h"

#define JOIN_AS_WRITTEN(a, b) a##b
#define JOIN(a, b) JOIN_AS_WRITTEN(a, b)
#define QUOTE(text) #text
#define SECOND(first, second, ...) second
#define TYPE int
#define WIDTH 2

CASE(macros_paste_quote_and_rescan) {
    JOIN(TYPE, WIDTH) pair = (int2)(JOIN(1, 0), JOIN(, 7));
    LANES(SAME, int, 2, pair, 10, 7);
    SAME(sizeof QUOTE(  a  +  "\n"  ), 9);
    SAME(SECOND((1, 2), 3, 4, 5), 3);
    int grows = V(1);
#define grows (grows + 1)
    SAME(grows, 2);
#undef grows
#define APPLY(macro) macro(8, 9)
    SAME(APPLY(SECOND) + grows, 10);
    SAME(__LINE__, 21);
}

CASE(conditions_choose_the_text) {
    int taken = 0;
#if defined(WIDTH) && !defined MISSING && WIDTH * 3 == 6 && (1 || 1 / 0)
    taken += 1;
#else
#error "the first branch wasn't taken"
#endif
#if -1 < 0u || MISSING
    this isn't OpenCL C @
#elif __OPENCL_C_VERSION__ >= CL_VERSION_1_2 && 1 << 40 > INT_MAX
    taken += 20;
#elif 1
    taken += 300;
#endif
    SAME(taken, 21);
}

#define UNROLLED _Pragma("unroll")

CASE(unrolling_hints_change_nothing) {
    int sum = 0;
#pragma unroll WIDTH
    for (int i = 0; i < V(5); i++)
        UNROLLED for (int j = 0; j < 3; j++) sum += i * j;
    if (!one)
#pragma unroll
        while (sum < 100) sum *= 2;
    SAME(sum, 30);
}
