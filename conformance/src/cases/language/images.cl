#define SAMPLE(name, type, lanes)                                                               \
    kernel void name(type image, sampler_t sampler, const global float4 *at, global float *out) { \
        out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)].lanes).x;      \
    }

SAMPLE(line, image1d_t, x)
SAMPLE(lines, image1d_array_t, xy)
SAMPLE(plane, image2d_t, xy)
SAMPLE(planes, image2d_array_t, xyzw)
SAMPLE(volume, read_only image3d_t, xyzw)

const sampler_t BORDERED = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

// Writes pixel 1, and two that do not exist. Then it reads pixel 1 and the border.
#define ROUND_TRIP(suffix, type)                                                  \
    kernel void write_##suffix(write_only image1d_buffer_t image, type colour) {  \
        for (int x = -1; x < 4; x += 2) write_image##suffix(image, x, colour);    \
    }                                                                             \
    kernel void read_##suffix(image2d_t image, global type *out) {                \
        out[0] = read_image##suffix(image, (int2)(1, 0));                         \
        out[1] = read_image##suffix(image, BORDERED, (int2)(1, -1));              \
    }

ROUND_TRIP(f, float4)
ROUND_TRIP(i, int4)
ROUND_TRIP(ui, uint4)

void double_pixel(read_write image3d_t image, int4 at) {
    write_imageh(image, at, 2 * read_imageh(image, at));
}

kernel void double_all(int first, read_write image3d_t image, global int *out) {
    double_pixel(image, (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0));
    if (get_global_id(0) + get_global_id(1) + get_global_id(2) > 0) return;
    vstore4(get_image_dim(image), 0, out);
    out[3] = first + (get_image_channel_order(image) == CLK_R) + 2 * (get_image_channel_data_type(image) == CLK_FLOAT);
}
