// A matrix of halves times a vector of floats, with a sub-group for each row.
#define COLUMNS 4096
#define LANES 32

__attribute__((intel_reqd_sub_group_size(LANES)))
kernel void matvec(global float *y, global const void *matrix, global const float4 *x) {
    size_t row = get_group_id(0) * get_num_sub_groups() + get_sub_group_id();
    global const half8 *weights = (global const half8 *)matrix + row * (COLUMNS / 8);
    uint lane = get_sub_group_local_id();
    float4 sums = 0;
    for (uint i = lane; i < COLUMNS / 8; i += LANES) {
        half8 eight = weights[i];
        sums += convert_float4(eight.lo) * x[2 * i];
        sums += convert_float4(eight.hi) * x[2 * i + 1];
    }
    float sum = sub_group_reduce_add(sums.x + sums.y + sums.z + sums.w);
    if (lane == 0) y[row] = sum;
}
