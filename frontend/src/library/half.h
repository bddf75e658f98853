// The functions on `half` that are not those on `float`, rounded. `H`, `F`, `I`, `U` and `S` have the
// same number of `half`, `float`, `int`, `ushort` and `short` lanes, and `P` points to an `H`.

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define TO(type, x) JOIN(convert_, type)(x)
#define AS(type, x) JOIN(as_, type)(x)

#if defined(IS_fma)
// The product is exact as a `float`. The sum is rounded to odd, so that rounding again does no harm.
H half_fma(H a, H b, H c) {
    F product = TO(F, a) * TO(F, b), term = TO(F, c);
    F sum = product + term;
    F taken = sum - product;
    F lost = (product - (sum - taken)) + (term - taken);
    I bits = AS(I, sum);
    I odd = select(bits, bits - 1, (bits ^ AS(I, lost)) < 0) | 1;
    return TO(H, AS(F, select(bits, odd, lost < 0.0f || lost > 0.0f)));
}

#elif defined(IS_nextafter)
H half_nextafter(H x, H y) {
    U bits = AS(U, x);
    U next = select((U)(bits - (U)1), (U)(bits + (U)1), (S)((x < y) == (x > 0.0h)));
    next = select(next, (U)((AS(U, y) & (U)0x8000) | (U)1), (S)(x == 0.0h));
    return select(select(AS(H, next), y, (S)(x == y)), x + y, (S)isunordered(x, y));
}

#elif defined(IS_isnormal)
R half_isnormal(H x) { return fabs(x) >= HALF_MIN && isfinite(x); }

#elif defined(IS_nan)
H half_nan(U code) { return AS(H, (U)(code | (U)0x7e00)); }

#else
H with_second_result(H x, P second) {
    F other;
    H first = TO(H, FUNCTION(TO(F, x), &other));
    *second = TO(H, other);
#if defined(IS_fract)
    first = select(first, (H)0x1.ffcp-1h, (S)(first == 1.0h));
#endif
    return first;
}
#endif
