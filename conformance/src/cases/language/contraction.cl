#include "check.h"

#pragma OPENCL FP_CONTRACT OFF

CASE(products_are_rounded_when_contraction_is_off) {
    float x = V(0x1.001p0f), square = V(0x1.002p0f);
    SAME_FLOAT(x * x - square, 0);
    LANES(SAME_FLOAT, float, 2, (float2)x * x - square, 0, 0);
    SAME_FLOAT(fma(x, x, -square), 0x1p-24f);
}
