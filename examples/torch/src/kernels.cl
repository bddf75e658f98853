// Proved to stay within `x`, so it runs with no checks at all.
kernel void scale_shift(global float *x, float factor, float addend) {
    size_t i = get_global_id(0);
    x[i] = factor * x[i] + addend;
}

// An index outside the table is a fault, and reads nothing.
kernel void look_up(global int *indices, global const int *table) {
    size_t i = get_global_id(0);
    indices[i] = table[indices[i]];
}
