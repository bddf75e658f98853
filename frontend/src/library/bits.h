// Counting and reordering bits, and products of bytes. `U` is the result's type, unsigned.

#if defined(IS_ctz)
R trailing_zeros(R x) {
    U bits = AS_U(x), one = 1;
    return AS_R(popcount((U)(~bits & (bits - one))));
}

#elif defined(IS___swap_bytes) || defined(IS___reverse_bits)
R swap(R x, int distance, ulong low) {
    return (x & (R)low) << distance | (x >> distance & (R)low);
}

R reverse(R x) {
#if defined(IS___reverse_bits)
    x = swap(swap(swap(x, 1, 0x5555555555555555), 2, 0x3333333333333333), 4, 0x0f0f0f0f0f0f0f0f);
#endif
    if (sizeof x > 1) x = swap(x, 8, 0x00ff00ff00ff00ff);
    if (sizeof x > 2) x = swap(x, 16, 0x0000ffff0000ffff);
    if (sizeof x > 4) x = swap(x, 32, 0x00000000ffffffff);
    return x;
}

#else
// `LEFT` and `RIGHT` see the factors as vectors of signed or unsigned bytes.
R sum_of_products(A0 a, A1 b) {
    int4 products = convert_int4(LEFT(a)) * convert_int4(RIGHT(b));
    return products.x + products.y + products.z + products.w;
}

#if defined(A2)
R accumulate(A0 a, A1 b, R sum) { return add_sat(sum_of_products(a, b), sum); }
#endif
#endif
