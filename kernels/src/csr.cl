// `lanes` adjacent work-items share a row, so that long rows are read in wide accesses.

#ifndef T
#define T float
#define WRAPPING float
#define MAX_GROUP 256
#endif

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// `lanes` is 2 to the power of `lane_bits`, and divides the group's size.
kernel void spmv(global const uint *row_starts, global const uint *columns,
                 global const T *values, global const T *x, global T *y,
                 ulong rows, uint lane_bits) {
    local WRAPPING partial[MAX_GROUP];
    uint item = get_local_id(0), lanes = 1u << lane_bits, lane = item & (lanes - 1);
    ulong row = get_global_id(0) >> lane_bits;
    WRAPPING sum = 0;
    if (row < rows) {
        ulong end = row_starts[row + 1];
        for (ulong entry = (ulong)row_starts[row] + lane; entry < end; entry += lanes)
            sum += (WRAPPING)values[entry] * (WRAPPING)x[columns[entry]];
    }
    partial[item] = sum;
    for (uint distance = lanes / 2; distance > 0; distance /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < distance)
            partial[item] += partial[item + distance];
    }
    if (row < rows && lane == 0)
        y[row] = partial[item];
}
