// Kernels as people write them, with nothing to help the checks.

kernel void add(global float *sum, global const float *a, global const float *b, int n) {
    int i = get_global_id(0);
    if (i < n) sum[i] = a[i] + b[i];
}

kernel void triad(global float *a, global const float *b, global const float *c, int n) {
    int i = get_global_id(0);
    if (i < n) a[i] = b[i] + 3.0f * c[i];
}

kernel void stencil(global float *out, global const float *in, int nx, int ny, int nz) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x == 0 || y == 0 || z == 0 || x == nx - 1 || y == ny - 1 || z == nz - 1) return;
    int i = x + nx * (y + ny * z);
    out[i] = in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + in[i - nx * ny] + in[i + nx * ny] - 5.0f * in[i];
}

kernel void product(global float *c, global const float *a, global const float *b, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

#define TILE 16

kernel void tiled_product(global float *c, global const float *a, global const float *b, int n) {
    local float from_a[TILE][TILE], from_b[TILE][TILE];
    int column = get_global_id(0), row = get_global_id(1), x = get_local_id(0), y = get_local_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        from_a[y][x] = a[row * n + start + x];
        from_b[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++) sum += from_a[y][k] * from_b[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}

kernel void sparse_product(global float *y, global const int *starts, global const int *columns,
                           global const float *values, global const float *x) {
    int row = get_global_id(0);
    float sum = 0;
    for (int at = starts[row]; at < starts[row + 1]; at++) sum += values[at] * x[columns[at]];
    y[row] = sum;
}
