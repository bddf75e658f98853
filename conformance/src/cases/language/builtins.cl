#include "check.h"

CASE(trigonometric_functions_are_accurate) {
    CLOSE(sin(V(0.625f)), 0.58509727f);
    CLOSE(cos(V(0.625f)), 0.81096312f);
    CLOSE(tan(V(0.625f)), 0.72148444f);
    CLOSE(asin(V(0.625f)), 0.67513153f);
    CLOSE(acos(V(0.625f)), 0.89566479f);
    CLOSE(atan(V(0.625f)), 0.55859932f);
    CLOSE(sinh(V(0.625f)), 0.66649226f);
    CLOSE(cosh(V(0.625f)), 1.2017537f);
    CLOSE(tanh(V(0.625f)), 0.55459972f);
    CLOSE(asinh(V(0.625f)), 0.59014369f);
    CLOSE(atanh(V(0.625f)), 0.73316853f);
    CLOSE(sinpi(V(0.625f)), 0.92387953f);
    CLOSE(cospi(V(0.625f)), -0.38268343f);
    CLOSE(tanpi(V(0.625f)), -2.4142136f);
    CLOSE(asinpi(V(0.625f)), 0.21490104f);
    CLOSE(acospi(V(0.625f)), 0.28509896f);
    CLOSE(atanpi(V(0.625f)), 0.17780768f);
    CLOSE(acosh(V(2.5f)), 1.5667992f);
    CLOSE(atan2(V(-1.0f), -2.0f), -2.677945f);
    CLOSE(atan2pi(V(1.0f), -1.0f), 0.75f);
    CLOSE(sinpi(V(100001.5f)), -1.0f);
}

CASE(powers_and_logarithms_are_accurate) {
    CLOSE(exp(V(3.25f)), 25.79034f);
    CLOSE(exp2(V(3.25f)), 9.5136569f);
    CLOSE(expm1(V(3.25f)), 24.79034f);
    CLOSE(log(V(3.25f)), 1.178655f);
    CLOSE(log2(V(3.25f)), 1.7004397f);
    CLOSE(log10(V(3.25f)), 0.51188336f);
    CLOSE(log1p(V(3.25f)), 1.446919f);
    CLOSE(sqrt(V(3.25f)), 1.8027756f);
    CLOSE(cbrt(V(3.25f)), 1.481248f);
    CLOSE(erf(V(3.25f)), 0.9999957f);
    CLOSE(erfc(V(3.25f)), 4.3027795e-06f);
    CLOSE(lgamma(V(3.25f)), 0.93580193f);
    CLOSE(exp10(V(3.25f)), 1778.2794f);
    CLOSE(rsqrt(V(3.25f)), 0.5547002f);
    CLOSE(tgamma(V(3.25f)), 2.549257f);
    CLOSE(pow(V(2.5f), 3), 15.625f);
    CLOSE(powr(V(2.5f), 0.5f), 1.5811388f);
    CLOSE(pown(V(-2.0f), -3), -0.125f);
    CLOSE(rootn(V(-32.0f), 5), -2.0f);
    CLOSE(hypot(V(3e20f), 4e20f), 5e+20f);
}

// Their accuracy is up to the device, so only two decimals count.
#define ROUGH(found, hundredths) SAME(convert_int_rte(100 * (found)), hundredths)

CASE(native_and_half_functions_are_roughly_right) {
    ROUGH(native_sin(V(0.5f)) + half_cos(V(0.5f)) + native_cos(V(1.0f)), 190);
    ROUGH(native_tan(V(1.0f)), 156);
    ROUGH(native_exp(V(1.0f)) + native_exp2(V(2.0f)) + native_exp10(V(1.0f)), 1672);
    ROUGH(native_log(V(2.0f)) + native_log2(V(8.0f)) + native_log10(V(100.0f)), 569);
    ROUGH(native_sqrt(V(2.0f)) + native_rsqrt(V(4.0f)) + native_recip(V(5.0f)), 211);
    ROUGH(native_divide(V(3.0f), 4.0f) + half_divide(V(1.0f), 4.0f), 100);
    ROUGH(native_powr(V(2.0f), 3.0f), 800);
}

CASE(rounding_functions_are_exact) {
    float4 x = V((float4)(2.5f, -2.5f, 3.5f, 0.75f));
    LANES(SAME_FLOAT, float, 4, floor(x), 2, -3, 3, 0);
    LANES(SAME_FLOAT, float, 4, ceil(x), 3, -2, 4, 1);
    LANES(SAME_FLOAT, float, 4, trunc(x), 2, -2, 3, 0);
    LANES(SAME_FLOAT, float, 4, round(x), 3, -3, 4, 1);
    LANES(SAME_FLOAT, float, 4, rint(x), 2, -2, 4, 1);
    LANES(SAME_FLOAT, float, 4, fmod(x, (float4)2), 0.5f, -0.5f, 1.5f, 0.75f);
    SAME_FLOAT(remainder(x.z, 2.0f), -0.5f);
    SAME_FLOAT(copysign(x.x, x.y) + fabs(x.y) + fdim(x.z, x.x), 1);
    SAME_FLOAT(nextafter(V(1.0f), 2.0f), 0x1.000002p0f);
    SAME_FLOAT(fma(x.x, x.x, 1.0f) + mad(x.x, 2.0f, 1.0f), 13.25f);
}

CASE(frexp_gives_an_infinity_or_nan_the_exponent_zero) {
    int of_infinity = V(7), of_nan = V(7);
    SAME_FLOAT(frexp(INFINITY, &of_infinity), INFINITY);
    SAME(isnan(frexp(NAN, &of_nan)), 1);
    SAME(of_infinity, 0);
    SAME(of_nan, 0);
}

CASE(functions_give_second_results_through_pointers) {
    float2 x = V((float2)(10.25f, -3.5f)), whole;
    int2 exponent;
    LANES(SAME_FLOAT, float, 2, fract(x, &whole), 0.25f, 0.5f);
    LANES(SAME_FLOAT, float, 2, whole, 10, -4);
    LANES(SAME_FLOAT, float, 2, modf(x, &whole), 0.25f, -0.5f);
    LANES(SAME_FLOAT, float, 2, whole, 10, -3);
    LANES(SAME_FLOAT, float, 2, frexp(x, &exponent), 0.640625f, -0.875f);
    LANES(SAME, int, 2, exponent, 4, 2);
    LANES(SAME_FLOAT, float, 2, ldexp(x, 2), 41, -14);
    LANES(SAME, int, 2, ilogb(x), 3, 1);
    float cosine;
    int quotient;
    CLOSE(sincos(V(1.0f), &cosine), 0.84147098f);
    CLOSE(cosine, 0.54030231f);
    SAME_FLOAT(remquo(V(101.0f), 4.0f, &quotient), 1);
    SAME(quotient, 25);
}

CASE(common_functions_take_scalars_beside_vectors) {
    float4 x = V((float4)(-2, 0.25f, 0.5f, 3));
    LANES(SAME_FLOAT, float, 4, clamp(x, 0.0f, 1.0f), 0, 0.25f, 0.5f, 1);
    LANES(SAME_FLOAT, float, 4, max(x, 0.5f) + fmin(x, 0.0f), -1.5f, 0.5f, 0.5f, 3);
    LANES(SAME_FLOAT, float, 4, mix(x, (float4)4, 0.5f), 1, 2.125f, 2.25f, 3.5f);
    LANES(SAME_FLOAT, float, 4, step(0.5f, x), 0, 0, 1, 1);
    LANES(CLOSE, float, 4, smoothstep(0.0f, 1.0f, x), 0, 0.15625f, 0.5f, 1);
    LANES(SAME_FLOAT, float, 4, sign(x - 0.5f), -1, -1, 0, 1);
    CLOSE(degrees(V(M_PI_F)) + radians(V(90.0f)), 181.5707963f);
    SAME_FLOAT(fmax(V(NAN), 2.0f) + fmin(3.0f, V(NAN)), 5);
    SAME_FLOAT(maxmag(x.x, 1.0f) * minmag(x.x, x.w), 4);
}

CASE(geometric_functions_are_accurate) {
    float3 a = V((float3)(1, 2, 2)), b = (float3)(4, 6, 2);
    SAME_FLOAT(dot(a, b), 20);
    LANES(SAME_FLOAT, float, 4, cross((float4)(a, 5), (float4)(b, 7)), -8, 6, -2, 0);
    CLOSE(length(a), 3);
    CLOSE(length(-a.y), 2);
    CLOSE(distance(a, b), 5);
    LANES(CLOSE, float, 2, normalize((b - a).xy), 0.6f, 0.8f);
    LANES(SAME_FLOAT, float, 3, normalize(a - a), 0, 0, 0);
    ROUGH(fast_length(a) + fast_distance(a, b) + fast_normalize(a).x, 833);
}

CASE(relational_functions_give_one_or_every_bit) {
    float4 x = V((float4)(-1, INFINITY, NAN, 0));
    LANES(SAME, int, 4, isnan(x), 0, 0, -1, 0);
    LANES(SAME, int, 4, isinf(x), 0, -1, 0, 0);
    LANES(SAME, int, 4, isfinite(x), -1, 0, 0, -1);
    LANES(SAME, int, 4, isnormal(x), -1, 0, 0, 0);
    LANES(SAME, int, 4, islessgreater(x, (float4)0), -1, -1, 0, 0);
    LANES(SAME, int, 4, isunordered(x, x.wzyx), 0, -1, -1, 0);
    SAME(isnan(x.z) + signbit(x.x) + isgreater(x.y, x.x) + isequal(x.z, x.z), 3);
    SAME(any(x < 0) * 10 + all(x < 0), 10);
    SAME(any(V(1)), 0);
    SAME(bitselect(V(0xff00), 0x1234, 0x0ff0), 0xf230);
}

CASE(integer_functions_do_not_overflow) {
    SAME(abs(V(-5)) - 6 > 0, 1);
    SAME(abs_diff(V(-5), 7), 12);
    SAME(add_sat((uchar)V(200), (uchar)100), 255);
    SAME(add_sat(V(LONG_MIN), -1L), LONG_MIN);
    SAME(sub_sat(V(3u), 5u), 0);
    SAME(hadd(V(INT_MAX), INT_MAX - 1), INT_MAX - 1);
    SAME(rhadd(V(INT_MAX), INT_MAX - 1), INT_MAX);
    SAME(mul_hi(V(-2), 0x40000001), -1);
    SAME(mul_hi(V(ULONG_MAX), 16UL), 15);
    SAME(mul_hi(V(LONG_MIN), 4L), -2);
    SAME(mad_hi(V(1u << 31), 6u, 1u), 4);
    SAME(mad_sat(V(65536), 65536, -1), INT_MAX);
    SAME(mad24(V(-3), 1000, 7) + mul24(V(2), 4), -2985);
    LANES(SAME, int, 4, clamp(V((int4)(-9, 0, 3, 9)), -1, 5), -1, 0, 3, 5);
    SAME(min(V(0x80000000u), 1u), 1);
}

CASE(bit_functions_respect_the_width) {
    SAME(clz((uchar)V(1)), 7);
    SAME(clz((short)V(-1)), 0);
    SAME(clz(V(0)), 32);
    SAME(clz(V(1UL) << 40), 23);
    SAME(popcount((char)V(-1)), 8);
    LANES(SAME, ulong, 2, popcount((ulong2)(V(ULONG_MAX), 5)), 64, 2);
    SAME(rotate((uchar)V(0x81), (uchar)9), 3);
    SAME(rotate(V(0x12345678u), 0u), 0x12345678);
    SAME(rotate(V(1), -1), INT_MIN);
    SAME(upsample((char)V(-1), (uchar)2), -254);
    SAME(upsample(V(1u), 2u), 0x100000002);
}

CASE(abs_diff_spans_the_whole_range) {
    SAME(abs_diff(V(INT_MIN), INT_MAX), 0xffffffff);
}

CASE(abs_of_the_least_integer_is_its_magnitude) {
    SAME(abs(V(INT_MIN)), 0x80000000u);
    SAME(abs(V(INT_MIN)) >> 31, 1);
    SAME(abs(V(LONG_MIN)) >> 63, 1);
    LANES(SAME, uint, 2, abs(V((int2)(INT_MIN, -3))) >> 1, 0x40000000, 1);
}

CASE(mad_sat_saturates_the_product_as_well_as_the_sum) {
    SAME(mad_sat(V(0x10000u), 0x10000u, 1u), UINT_MAX);
    SAME(mad_sat(V(0x10000), 0x10000, 1), INT_MAX);
    SAME(mad_sat(V(-0x10000), 0x10000, 1), INT_MIN);
    SAME(mad_sat(V(0x10000), 0x8000, -2), INT_MAX - 1);
    SAME(mad_sat(V(1ul << 32), 1ul << 32, 1ul), ULONG_MAX);
    SAME(mad_sat(V(1l << 32), 1l << 32, 1l), LONG_MAX);
    LANES(SAME, uint, 2, mad_sat(V((uint2)(0x10000, 3)), (uint2)0x10000, (uint2)1), UINT_MAX, 0x30001);
    LANES(SAME, int, 4, mad_sat(V((int4)(0x10000, -0x10000, 0x8000, 3)), (int4)0x10000, (int4)-2),
          INT_MAX, INT_MIN, INT_MAX - 1, 0x2fffe);
}
