kernel void triad(global float *a, global const float *b, global const float *c) {
    size_t i = get_global_id(0);
    a[i] = b[i] + 3.0f * c[i];
}

kernel void reduce(global uint *sums, global const uint *x) {
    local uint part[256];
    size_t me = get_local_id(0);
    part[me] = x[get_global_id(0)];
    for (size_t reach = 128; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < reach) {
            part[me] += part[me + reach];
        }
    }
    if (me == 0) {
        sums[get_group_id(0)] = part[0];
    }
}
