// One step of heat flow in some rows of a plate. `north` and `south` have the rows above and below each
// of them. No heat leaves at the sides.
kernel void diffuse(global const float *north, global const float *rows, global const float *south,
                    global float *next) {
    size_t x = get_global_id(0), width = get_global_size(0);
    size_t i = get_global_id(1) * width + x;
    float west = rows[i], east = rows[i];
    if (x > 0) west = rows[i - 1];
    if (x + 1 < width) east = rows[i + 1];
    // The products are exact, so fusing one with the sum changes no bit.
    next[i] = 0.125f * ((north[i] + south[i]) + (west + east)) + 0.5f * rows[i];
}
