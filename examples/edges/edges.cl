// Edge detection in integer arithmetic, so that every device computes the same bytes.

#ifndef HISTOGRAM_SHARE
#define HISTOGRAM_SHARE 16384
#endif
#define LEVELS 256

// The pixel (dx, dy) away from this work-item's. Beyond the border, the border repeats.
int neighbour(global const uchar *picture, int width, int height, int dx, int dy) {
    int x = clamp((int)get_global_id(0) + dx, 0, width - 1);
    int y = clamp((int)get_global_id(1) + dy, 0, height - 1);
    return picture[y * width + x];
}

// Transparent parts show mid-grey, against which both black and white shapes stand out.
kernel void grey(global const uchar *rgba, global uchar *out) {
    size_t i = get_global_id(0);
    global const uchar *pixel = rgba + 4 * i;
    uint luma = (77u * pixel[0] + 150u * pixel[1] + 29u * pixel[2] + 128u) / 256u;
    uint alpha = pixel[3];
    out[i] = (uchar)((luma * alpha + 128u * (255u - alpha) + 127u) / 255u);
}

kernel void blur(global const uchar *picture, global uchar *out, int width, int height) {
    const int weights[5] = {1, 4, 6, 4, 1};
    int sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            sum += weights[dy + 2] * weights[dx + 2] * neighbour(picture, width, height, dx, dy);
    out[get_global_id(1) * width + get_global_id(0)] = (uchar)((sum + 128) / 256);
}

kernel void sobel(global const uchar *picture, global uchar *out, int width, int height) {
    int across = 0, down = 0;
    for (int side = -1; side <= 1; side++) {
        int weight = side == 0 ? 2 : 1;
        across += weight * (neighbour(picture, width, height, 1, side) -
                            neighbour(picture, width, height, -1, side));
        down += weight * (neighbour(picture, width, height, side, 1) -
                          neighbour(picture, width, height, side, -1));
    }
    uint strength = (abs(across) + abs(down)) / 2u;
    out[get_global_id(1) * width + get_global_id(0)] = (uchar)min(strength, 255u);
}

// Each group counts its share of the picture in local memory, then adds that to the total.
kernel void histogram(global const uchar *strength, global uint *counts, uint pixels) {
    local uint own[LEVELS];
    uint item = get_local_id(0), items = get_local_size(0);
    for (uint level = item; level < LEVELS; level += items)
        own[level] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint start = get_group_id(0) * HISTOGRAM_SHARE;
    uint end = min(start + HISTOGRAM_SHARE, pixels);
    for (uint i = start + item; i < end; i += items)
        atomic_inc(&own[strength[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint level = item; level < LEVELS; level += items)
        atomic_add(&counts[level], own[level]);
}

kernel void threshold(global uchar *strength, uint level) {
    size_t i = get_global_id(0);
    strength[i] = strength[i] > level ? 255 : 0;
}
