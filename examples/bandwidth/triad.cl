// The STREAM triad in 16-byte accesses: as much bandwidth as a kernel can expect.
kernel void triad(global float4 *a, global const float4 *b, global const float4 *c) {
    size_t i = get_global_id(0);
    a[i] = b[i] + 2.0f * c[i];
}
