// Counts its launches in `count`, so that one that is lost or overtaken shows.
kernel void tick(global float *count, global const float *one, global float *copy) {
    size_t i = get_global_id(0);
    copy[i] = count[i] += one[i];
}

kernel void triad(global float4 *a, global const float4 *b, global const float4 *c) {
    size_t i = get_global_id(0);
    a[i] = b[i] + 3.0f * c[i];
}
