#include "check.h"

// The host runs these only on a device that has `double`.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

CASE(doubles_keep_their_precision) {
    SAME(sizeof(1.0), 8);
    SAME(as_ulong(V(1.0) + DBL_EPSILON), 0x3ff0000000000001);
    CLOSE_64(V(1.0) / 3, 0.3333333333333333);
    CLOSE_64(sqrt(V(2.0)), M_SQRT2);
    CLOSE_64(exp(V(1.0)), M_E);
    CLOSE_64(4 * atan(V(1.0)), M_PI);
    CLOSE_64(rsqrt(V(2.0)), M_SQRT1_2);
    CLOSE_64(length((double2)(V(3), 4)), 5.0);
}

CASE(doubles_lose_digits_on_the_way_through_float) {
    global double2 *lanes = (global double2 *)(notes + NOTE_WORDS - 2);
    *lanes = (double2)(V(1 + 0x1p-40), V(-0x1p-200));
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    *lanes = convert_double2(convert_float2(*lanes));
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    SAME(as_ulong((*lanes).x), as_ulong(1.0));
    SAME(as_ulong((*lanes).y), as_ulong(-0.0));
}

CASE(a_remainder_of_zero_has_the_sign_of_the_dividend) {
    double x = V(1.1555760406134601e-269);
    SAME(as_ulong(remainder(x, -DBL_MIN)), as_ulong(0.0));
    SAME(as_ulong(remainder(-x, DBL_MIN)), as_ulong(-0.0));
}

CASE(double_vectors_compare_and_convert) {
    double2 x = V((double2)(0.1, -1e300));
    LANES(SAME, long, 2, x > 0, -1, 0);
    LANES(SAME, long, 2, signbit(x), 0, -1);
    SAME(signbit(x.y), 1);
    LANES(SAME, long, 2, convert_long2_sat(x), 0, LONG_MIN);
    LANES(SAME_FLOAT, float, 2, convert_float2_rtz(x), 0x1.999998p-4f, -FLT_MAX);
    LANES(SAME_FLOAT, float, 2, convert_float2(x), 0.1f, -INFINITY);
}
#endif
