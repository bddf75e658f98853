#include "check.h"

constant float4 doubled = (float4)(1, 2, 3, 4) * 2.0f;

CASE(vector_arithmetic_initialises_a_constant) {
    LANES(SAME_FLOAT, float, 4, doubled, 2, 4, 6, 8);
}
