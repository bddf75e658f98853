size_t linear_id(void) {
    return (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
}

kernel void describe(global uint *out) {
    out += 3 * 8 * linear_id();
    for (uint axis = 0; axis < get_work_dim(); axis++, out += 8) {
        vstore8((uint8)(get_global_id(axis), get_global_size(axis), get_local_id(axis),
                        get_local_size(axis), get_group_id(axis), get_num_groups(axis),
                        get_global_offset(axis), get_work_dim()), 0, out);
    }
}

kernel void number_groups(global uint *out, uint axis) {
    out[get_global_id(axis)] = get_group_id(axis) + get_num_groups(axis);
}

typedef global const uchar *bytes;

kernel void add_slices(global uchar *restrict const sum, bytes a, constant uchar b[]) {
    size_t i = get_global_id(0);
    sum[i] = a[i] + b[i];
}

kernel void add_twice(global uchar *sum, global uchar *between, bytes a, constant uchar *b) {
    add_slices(between, a, b);
    add_slices(sum, between, b);
}

typedef struct {
    float4 scale;
    long offset;
    uchar tag;
} Settings;

kernel void by_value(global long *out, char small, Settings settings, int3 three, ushort last) {
    settings.offset += get_global_id(0);
    out[get_global_id(0)] = small + (long)settings.scale.w + settings.offset + settings.tag + three.z + last;
}

// A C library has a function of this name, and C++ a keyword of the next.
kernel void exit(global uint *out) { *out += 1; }
kernel void new(global uint *out) { *out *= 10; }

// It reads one axis only, so that the padding of the others shows only in the count.
kernel void count_columns(global uint *counts) { atomic_inc(counts + get_global_id(0)); }
