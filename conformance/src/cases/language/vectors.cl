#include "check.h"

CASE(a_vector_literal_is_not_a_comma_expression) {
    int2 two = (int2)(V(1), V(2));
    LANES(SAME, int, 2, two, 1, 2);
    LANES(SAME, int, 4, (int4)(V(7)), 7, 7, 7, 7);
    LANES(SAME, int, 8, (int8)(0, two, (int3)(3, two), 4.5f, 5), 0, 1, 2, 3, 1, 2, 4, 5);
    LANES(SAME, int, 2, (int2)((V(1), V(9))), 9, 9);
    float3 braced = {V(1), 2, 3};
    LANES(SAME_FLOAT, float, 3, braced, 1, 2, 3);
    SAME((int4)(1, 2, V(3), 4).z, 3);
}

CASE(swizzles_read_any_lanes) {
    int16 all = V((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    LANES(SAME, int, 4, all.sFa03, 15, 10, 0, 3);
    LANES(SAME, int, 4, all.hi.odd, 9, 11, 13, 15);
    LANES(SAME, int, 2, all.lo.even.hi, 4, 6);
    LANES(SAME, int, 3, all.s4567.wwx, 7, 7, 4);
    SAME(all.s123.lo.y, 2);
}

CASE(swizzles_can_be_assigned) {
    int4 v = V((int4)(1, 2, 3, 4)), both[2] = {v, v};
    v.wzyx = v;
    LANES(SAME, int, 4, v, 4, 3, 2, 1);
    v.even += (int2)(10, 20);
    v.hi.y++;
    v.xw.yx *= 2;
    LANES(SAME, int, 4, v, 28, 3, 22, 4);
    int index = 0;
    LANES(SAME, int, 2, both[index++].zx -= 1, 2, 0);
    LANES(SAME, int, 4, both[0], 0, 2, 2, 4);
    SAME(index, 1);
}

CASE(vector_comparisons_set_every_bit) {
    float4 x = V((float4)(1, 2, NAN, 0));
    LANES(SAME, int, 4, x < 2, -1, 0, 0, -1);
    LANES(SAME, int, 4, x != x, 0, 0, -1, 0);
    LANES(SAME, char, 2, (uchar2)(V(200), 1) > (uchar)100, -1, 0);
    int4 n = V((int4)(0, 5, 0, 5));
    LANES(SAME, int, 4, !n, -1, 0, -1, 0);
    LANES(SAME, int, 4, n && (int4)(0, 0, 2, 2), 0, 0, 0, -1);
    LANES(SAME, int, 4, n || (int4)(0, 0, 2, 2), 0, -1, -1, -1);
    SAME(x.x < 2, 1);
}

CASE(a_vector_condition_chooses_by_top_bit) {
    int4 test = V((int4)(-1, 1, 0, INT_MIN));
    LANES(SAME_FLOAT, float, 4, test ? (float4)(1, 2, 3, 4) : (float4)9, 1, 9, 9, 4);
    LANES(SAME, int, 4, select((int4)5, (int4)6, test), 6, 5, 5, 6);
    SAME(select(5, 6, test.y), 6);
    LANES(SAME, int, 2, one ? test.lo : test.hi, -1, 1);
}

CASE(narrow_lanes_wrap_without_promotion) {
    uchar4 bytes = (uchar4)(V(200), 100, 1, 0);
    LANES(SAME, uchar, 4, (bytes + bytes) / (uchar)2, 72, 100, 1, 0);
    LANES(SAME, uchar, 4, bytes << V(9), 144, 200, 2, 0);
    LANES(SAME, uchar, 4, ~bytes, 55, 155, 254, 255);
    LANES(SAME, uchar, 4, bytes--, 200, 100, 1, 0);
    LANES(SAME, uchar, 4, -bytes % (uchar)10, 7, 7, 0, 1);
    LANES(SAME, long, 2, (long2)(V(-8), 8) >> (long2)(65, 2), -4, 2);
}

CASE(three_lanes_take_four_slots) {
    struct { char tag; float3 at; } point;
    SAME(sizeof(float3), 16);
    SAME(sizeof(char3), 4);
    SAME(sizeof point, 32);
    SAME(vec_step(int3), 4);
    int3 rows[2] = {(int3)(V(1), 2, 3), (int3)(V(4), 5, 6)};
    SAME(((int *)rows)[V(4)], 4);
    int tight[7] = {0, 1, 2, 3, 4, 5, 6};
    LANES(SAME, int, 3, vload3(one, tight), 3, 4, 5);
    vstore3(rows[0], one, tight);
    LANES(SAME, int, 4, vload4(0, tight + 3), 1, 2, 3, 6);
}

CASE(shuffles_use_only_the_low_bits_of_a_mask) {
    int4 a = V((int4)(10, 11, 12, 13)), b = a + 10;
    LANES(SAME, int, 2, shuffle(a, (uint2)(3, 5)), 13, 11);
    LANES(SAME, int, 8, shuffle2(a, b, (uint8)(7, 0, 4, 3, 9, 13, 2, 2)), 23, 10, 20, 13, 11, 21, 12, 12);
}

CASE(reinterpretation_keeps_the_bits) {
    SAME(as_uint(V(1.0f)), 0x3f800000);
    LANES(SAME, uchar, 4, as_uchar4(V(0x04030201)), 1, 2, 3, 4);
    SAME(as_long((int2)(V(1), 2)), 0x200000001);
    LANES(SAME_FLOAT, float, 3, as_float3((uint4)V(0x40000000)), 2, 2, 2);
}

CASE(conversions_saturate) {
    float4 wild = V((float4)(1e20f, -1e20f, NAN, -3.9f));
    LANES(SAME, int, 4, convert_int4_sat(wild), INT_MAX, INT_MIN, 0, -3);
    LANES(SAME, uchar, 4, convert_uchar4_sat(wild), 255, 0, 0, 0);
    LANES(SAME, char, 3, convert_char3_sat((int3)(V(300), -300, 5)), 127, -128, 5);
    SAME(convert_long_sat(V(ULONG_MAX)), LONG_MAX);
    SAME(convert_ulong_sat(V(-1)), 0);
    SAME(convert_uchar(V(300)), 44);
}

CASE(conversions_round_as_told) {
    float4 x = V((float4)(1.5f, 2.5f, -1.5f, -0.25f));
    LANES(SAME, int, 4, convert_int4(x), 1, 2, -1, 0);
    LANES(SAME, int, 4, convert_int4_rte(x), 2, 2, -2, 0);
    LANES(SAME, int, 4, convert_int4_rtp(x), 2, 3, -1, 0);
    LANES(SAME, short, 4, convert_short4_sat_rtn(x), 1, 2, -2, -1);
    int2 odd = V((int2)(16777219, -16777219));
    LANES(SAME_FLOAT, float, 2, convert_float2(odd), 16777220, -16777220);
    LANES(SAME_FLOAT, float, 2, convert_float2_rtz(odd), 16777218, -16777218);
    LANES(SAME_FLOAT, float, 2, convert_float2_rtp(odd), 16777220, -16777218);
    SAME_FLOAT(convert_float_rtn(V(UINT_MAX)), 4294967040.0f);
}

CASE(halves_are_stored_and_loaded) {
    ushort bits[8] __attribute__((aligned(16))) = {0};
    half *halves = (half *)bits;
    vstore_half4(V((float4)(1, -2.5f, 65504, 1e6f)), 0, halves);
    LANES(SAME, ushort, 4, vload4(0, bits), 0x3c00, 0xc100, 0x7bff, 0x7c00);
    LANES(SAME_FLOAT, float, 3, vload_half3(0, halves + 1), -2.5f, 65504, INFINITY);
    vstore_half(V(1.0004f), 4, halves);
    vstore_half_rtp(V(1.0004f), 5, halves);
    vstore_half_rtz(V(1e6f), 6, halves);
    LANES(SAME, ushort, 3, vload3(0, bits + 4), 0x3c00, 0x3c01, 0x7bff);
    LANES(SAME_FLOAT, float, 3, vloada_half3(one, halves), 1, 0x1.004p0f, 65504);
}

CASE(three_lanes_take_four_slots_in_an_array_of_constants) {
    int3 rows[2] = {(int3)(1, 2, 3), (int3)(4, 5, 6)};
    SAME(rows[one].x, 4);
    SAME(((int *)rows)[V(4)], 4);
}
