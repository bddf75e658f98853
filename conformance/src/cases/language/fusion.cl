#include "check.h"

// The square of this needs more digits than a `float` has, so a fused product shows as a remainder.
#define INEXACT V(0x1.001p0f)

float square(float x) { return x * x; }

CASE(a_product_is_rounded_when_its_expression_ends) {
    float x = INEXACT, y = x * one, rounded = V(0x1.002p0f);
    float xx = x * x;
    float yy = y * y;
    SAME_FLOAT(xx - yy, 0);
    SAME_FLOAT(xx - rounded, 0);
    SAME_FLOAT(square(-x) - rounded, 0);
    float4 lanes = (float4)(x, -x, 2 * x, x / 2);
    lanes *= lanes;
    lanes -= (float4)(1, 1, 4, 0.25f) * (float4)0x1.002p0f;
    LANES(SAME_FLOAT, float, 4, lanes, 0, 0, 0, 0);
}

// Processors have one instruction for these four operations.
CASE(products_are_rounded_before_a_sum_beside_a_difference) {
    global float4 *lanes = (global float4 *)(notes + NOTE_WORDS - 2);
    *lanes = (float4)(1, -1, 2, -2) * INEXACT;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    float4 products = *lanes * 0x1.001p0f;
    *lanes = (float4)(products.x - 0x1.002p0f, products.y + 0x1.002p0f, products.z - 0x1.002p1f,
                      products.w + 0x1.002p1f);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    LANES(SAME_FLOAT, float, 4, *lanes, 0, 0, 0, 0);
}

// Whether or not the device fuses them, these products are exact.
CASE(sums_of_products_keep_their_signs_and_order) {
    float a = V(2), b = V(3), c = V(10);
    SAME_FLOAT(a * b - c, -4);
    SAME_FLOAT(c - a * b, 4);
    SAME_FLOAT(a * b - b * c + c * a - a, -6);
    SAME_FLOAT(a * b - 6, 0);
    SAME_FLOAT(6 - a * b, 0);
    SAME_FLOAT(-0.0f - a * V(0.0f), -0.0f);
    LANES(SAME_FLOAT, float, 2, c - (float2)(a, b) * b, 4, 1);
    LANES(SAME_FLOAT, float, 2, (float2)(a, b) * b - (float2)(b, a) * c, -24, -11);
    SAME_FLOAT(square(a) * square(b) - square(c) * a, -164);
    float terms[3] = {a, b, c}, *next = terms;
    c -= *next++ * square(b);
    SAME_FLOAT(c, -8);
    *next++ += square(a) * a;
    SAME_FLOAT(terms[1], 11);
    SAME(next - terms, 2);
}
