#include "check.h"

#define H(value) ((half)(value) * (half)one)
#define BITS(found, due) SAME(as_ushort(found), due)

typedef struct { char tag; half scale; half3 axis; } Scaled;
constant half2 TABLE[2] = {(half2)(1.5h, -HALF_MAX), (half2)(0.1f) * 2};

half mean(half a, half b) { return (a + b) / 2; }

CASE(half_arithmetic_is_rounded_after_each_operation) {
    BITS(0.1h, 0x2e66);
    BITS(0x1.ffcp15H, 0x7bff);
    BITS(65520.0h, 0x7c00);
    BITS(M_PI_H, 0x4248);
    SAME(sizeof(1.0h + 1L) * 10 + sizeof(1.0h + 1.0f), 24);
    BITS(2048.0h + 1 + 1, 0x6800);
    BITS(H(2048) + H(1) + H(1), 0x6800);
    BITS(H(2048) + V(3), 0x6802);
    BITS(H(1) / H(3), 0x3555);
    BITS(mean(H(60000), H(60000)), 0x7c00);
    BITS(H(HALF_MIN) / H(1024), 1);
    BITS(-H(0), 0x8000);
    half x = H(2047);
    x++, x++;
    BITS(x, 0x6800);
    x += V(1.001f);
    BITS(x, 0x6801);
    SAME((H(-2) < H(-1)) + 2 * (H(-0.0f) == 0) + 4 * !H(-0.0f) + 8 * (H(NAN) != H(NAN)), 15);
    SAME(H(-0.0f) ? 1 : 2, 2);

    half4 v = (half4)(H(1), 2, 2048, -0.5f);
    v.zw += v.xx;
    LANES(SAME_FLOAT, float, 4, convert_float4(v * 3 - v.wzyx), 2.5f, -2042, 6144, 0.5f);
    LANES(SAME, short, 4, v > 1.0h, 0, -1, -1, 0);
    LANES(SAME_FLOAT, half, 4, v < 2 ? -v : v, -1, 2, 2048, -0.5f);
    Scaled s = {1, TABLE[one].y, v.xyz};
    SAME(sizeof s, 16);
    SAME_FLOAT(s.scale * s.axis.y + TABLE[one - 1].x, 1.900390625f);
}

CASE(half_has_conversions_and_built_in_functions) {
    BITS(convert_half_rtz(V(1e6f)), 0x7bff);
    BITS(convert_half_rtp(V(2049)), 0x6801);
    BITS(convert_half_rtn(V(-0x1p-30f)), 0x8001);
    BITS(convert_half(V(1L << 40)), 0x7c00);
    SAME(convert_char_sat(H(-300)), -128);
    SAME(convert_int_rte(H(2.5f)), 2);
    SAME((int)H(-7.75f), -7);
#ifdef cl_khr_fp64
    BITS((half)V(2049.0000000001), 0x6801);
#endif
    BITS(sqrt(H(2)), 0x3da8);
    BITS(exp(H(1)), 0x4170);
    BITS(fma(H(1.0009765625f), H(1.0009765625f), H(-1.001953125f)), 0x0010);
    BITS(nextafter(H(1), H(2)), 0x3c01);
    BITS(nextafter(H(0), H(-1)), 0x8001);
    SAME(isnormal(H(0x1p-15f)) + 2 * isnan(nan((ushort)one)) + 4 * signbit(-H(0)), 6);
    half whole;
    BITS(fract(H(-0x1p-20f), &whole), 0x3bff);
    BITS(whole, 0xbc00);

    half stored[5] = {0, 3, 4, -INFINITY, 0.5f};
    half4 v = vload4(0, stored + one);
    BITS(length(v.xy), 0x4500);
    BITS(dot(v.xyw, v.xyw), 0x4e50);
    LANES(SAME, short, 4, isinf(v), 0, 0, -1, 0);
    LANES(SAME_FLOAT, half, 4, clamp(v, 0.0h, 3.5h), 3, 3.5f, 0, 0.5f);
    LANES(SAME_FLOAT, half, 2, shuffle(v, (ushort2)(3, one)), 0.5f, 4);
    SAME_FLOAT(vload_half(one, stored), 3);
}
