// Makes the inputs and compares the outputs, on the device. The inputs are small whole numbers, so
// that neither the order of additions nor the rounding of a bin's border shows in a result.

// From `low` to `low + values - 1`, evenly and in no order.
int drawn(int low, uint values) {
    ulong bits = (get_global_id(0) + 1) * 0x9e3779b97f4a7c15ul;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93ul;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93ul;
    return low + (int)mul_hi((uint)(bits >> 32), values);
}

kernel void draw_f32(global float *x, int low, uint values) { x[get_global_id(0)] = drawn(low, values); }
kernel void draw_f64(global double *x, int low, uint values) { x[get_global_id(0)] = drawn(low, values); }
kernel void draw_i32(global int *x, int low, uint values) { x[get_global_id(0)] = drawn(low, values); }

kernel void count_differences(global const uint *a, global const uint *b, global uint *count) {
    if (a[get_global_id(0)] != b[get_global_id(0)])
        atomic_inc(count);
}
