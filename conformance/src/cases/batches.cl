// None of these commute, so a result proves the order of a burst and each launch's arguments.
kernel void triple(global uint *x, uint addend) {
    size_t i = get_global_id(0);
    x[i] = x[i] * 3 + addend;
}

// It cannot start before its predecessor has ended, as the others may on CUDA.
kernel void apart(global uint *restrict x, uint addend) {
    size_t i = get_global_id(0);
    x[i] = x[i] * 5 + addend + (uint)get_global_size(0);
}

// Its arguments are too large for a node.
typedef struct { uint at[256]; } Table;
kernel void wide(global uint *x, Table table) {
    size_t i = get_global_id(0);
    x[i] = x[i] * 7 + table.at[i % 256];
}

kernel void digest(global uint *sums, global const uchar *bytes) {
    size_t i = get_global_id(0);
    sums[i] = sums[i] * 31 + bytes[i];
}

kernel void poke(global uint *x, global const uint *places, uint which) {
    x[places[which]] += 1;
}
