// Images as views of buffers. `image.rs` gives the meaning of a shape's lanes. A pixel is a `P`. Of
// the first `RANK` coordinates, `AXES` are sampled and any other picks a layer.

#define WIDTH shape.s0
#define HEIGHT shape.s1
#define DEPTH shape.s2
#define ORDER shape.s5
#define TYPE shape.s6
#define DIGIT(index) (shape.s7 >> 3 * (index) & 7)
#define CHANNELS DIGIT(8)
#define BYTES DIGIT(9)

#define IS_OUTSIDE(x, y, z) \
    ((uint)x >= WIDTH || RANK > 1 && (uint)y >= HEIGHT || RANK > 2 && (uint)z >= DEPTH)
#define INDEX(x, y, z) (x + y * (size_t)shape.s3 + z * (size_t)shape.s4)

#define IS_SIGNED_NORM (TYPE == CLK_SNORM_INT8 || TYPE == CLK_SNORM_INT16)
#define IS_NORM (IS_SIGNED_NORM || TYPE == CLK_UNORM_INT8 || TYPE == CLK_UNORM_INT16)
// Applies `f` to the integer that stands for 1.
#define OF_UNIT(f)                                                         \
    (TYPE == CLK_UNORM_INT8 ? f(255.0f) : TYPE == CLK_SNORM_INT8 ? f(127.0f) \
     : TYPE == CLK_UNORM_INT16 ? f(65535.0f) : f(32767.0f))

// No index into the vector, which a GPU would then keep in memory.
uint pick(uint4 from, int source, uint one) {
    return source == 0 ? from.x : source == 1 ? from.y : source == 2 ? from.z
         : source == 3 ? from.w : source == 4 ? 0 : one;
}

#define PICK_FOUR(from, first, one)                                         \
    (uint4)(pick(from, DIGIT(first), one), pick(from, DIGIT(first + 1), one), \
            pick(from, DIGIT(first + 2), one), pick(from, DIGIT(first + 3), one))

#if defined(IS_write_image)

uint4 encode(int8 shape, P colour) {
#if defined(IS_FLOAT)
    if (TYPE == CLK_HALF_FLOAT) return convert_uint4(as_ushort4(convert_half4(colour)));
    if (!IS_NORM) return as_uint4(colour);
    float unit = OF_UNIT(), least = IS_SIGNED_NORM ? -unit - 1 : 0;
    float4 number = select(colour, (float4)0, isnan(colour));
    return as_uint4(convert_int4(rint(clamp(number * unit, least, unit))));
#elif defined(IS_SIGNED)
    int most = INT_MAX >> (32 - 8 * BYTES);
    return as_uint4(clamp(colour, -most - 1, most));
#else
    return min(colour, UINT_MAX >> (32 - 8 * BYTES));
#endif
}

void store(global uchar *data, int8 shape, size_t index, P colour) {
    uint4 channels = encode(shape, colour);
    for (int channel = 0; channel < CHANNELS; channel++) {
        uint bits = pick(channels, DIGIT(4 + channel), 0);
        size_t at = index * CHANNELS + channel;
        if (BYTES == 1) data[at] = bits;
        else if (BYTES == 2) ((global ushort *)data)[at] = bits;
        else ((global uint *)data)[at] = bits;
    }
}

void write(global uchar *data, int8 shape, int4 at, A3 colour) {
    int x = at.x, y = RANK > 1 ? at.y : 0, z = RANK > 2 ? at.z : 0;
    if (IS_OUTSIDE(x, y, z)) return;
    size_t index = INDEX(x, y, z);
    if (ORDER == CLK_RGBA && BYTES == 4) ((global P *)data)[index] = TO_P(colour);
#if defined(IS_FLOAT)
    else if (ORDER == CLK_RGBA && TYPE == CLK_HALF_FLOAT)
        ((global half4 *)data)[index] = convert_half4(colour);
#endif
    else store(data, shape, index, TO_P(colour));
}

#else

P decode(int8 shape, uint4 bits) {
    int spare = 32 - 8 * BYTES;
    int4 extended = as_int4(bits << spare) >> spare;
#if defined(IS_FLOAT)
    if (TYPE == CLK_HALF_FLOAT) return convert_float4(as_half4(convert_ushort4(bits)));
    if (!IS_NORM) return as_float4(bits);
    // Each of these reciprocals gives exactly 1 for the unit, which a device's division may not.
    float4 stored = convert_float4(IS_SIGNED_NORM ? extended : as_int4(bits));
    return fmax(stored * OF_UNIT(1 /), -1.0f);
#elif defined(IS_SIGNED)
    return extended;
#else
    return bits;
#endif
}

uint channel(const global uchar *data, int bytes, size_t at) {
    return bytes == 1 ? data[at]
         : bytes == 2 ? ((const global ushort *)data)[at] : ((const global uint *)data)[at];
}

// Outside, it is the border's colour: zeros, with an alpha of 1 if the image has none.
P fetch(const global uchar *data, int8 shape, int x, int y, int z) {
    size_t index = INDEX(x, y, z);
    uint4 bits = 0;
    if (!IS_OUTSIDE(x, y, z)) {
        if (ORDER == CLK_RGBA && BYTES == 4) return ((const global P *)data)[index];
#if defined(IS_FLOAT)
        if (ORDER == CLK_RGBA && TYPE == CLK_HALF_FLOAT)
            return convert_float4(((const global half4 *)data)[index]);
#endif
        if (ORDER == CLK_R && BYTES == 4) return (P)(((const global LANE *)data)[index], 0, 0, 1);
        for (int next = CHANNELS - 1; next >= 0; next--)
            bits = (uint4)(channel(data, BYTES, index * CHANNELS + next), bits.xyz);
    }
    uint4 stored = as_uint4(decode(shape, bits));
    return AS_P(PICK_FOUR(stored, 0, as_uint((LANE)1)));
}

#define ADDRESSING (sampler & 0xe)

// `i` is at most one period outside if the image repeats.
int addressed(int i, int size, uint sampler) {
    if (ADDRESSING == CLK_ADDRESS_REPEAT) return i < 0 ? i + size : i >= size ? i - size : i;
    if (ADDRESSING == CLK_ADDRESS_NONE || ADDRESSING == CLK_ADDRESS_CLAMP) return i;
    return clamp(i, 0, size - 1);
}

#define PLACE(axis, i, layer, size) \
    (AXES > axis ? addressed(i, size, sampler) : RANK > axis ? clamp(layer, 0, size - 1) : 0)
#define FETCH(i, layer)                                                          \
    fetch(data, shape, PLACE(0, i.x, 0, WIDTH), PLACE(1, i.y, layer.y, HEIGHT), \
          PLACE(2, i.z, layer.z, DEPTH))

#if defined(AT_INTEGERS)
R read(const global uchar *data, int8 shape, uint sampler, int4 at) { return TO_R(FETCH(at, at)); }
#else

float in_pixels(float at, int size, uint sampler) {
    if (!(sampler & CLK_NORMALIZED_COORDS_TRUE)) return at;
    if (ADDRESSING == CLK_ADDRESS_REPEAT) at -= floor(at);
    if (ADDRESSING == CLK_ADDRESS_MIRRORED_REPEAT) at = fabs(at - 2 * rint(0.5f * at));
    return at * size;
}

// A whole number, or a NaN, as an `int` that can still be stepped.
int4 to_index(float4 whole) { return convert_int4(fmin(fmax(whole, -2.0f), 0x1.fffffep30f)); }

R sample(const global uchar *data, int8 shape, uint sampler, float4 at) {
    int4 layer = to_index(rint(at));
    float4 point = (float4)(in_pixels(at.x, WIDTH, sampler), in_pixels(at.y, HEIGHT, sampler),
                            in_pixels(at.z, DEPTH, sampler), 0);
#if defined(IS_FLOAT)
    if (sampler & CLK_FILTER_LINEAR) {
        float4 below = floor(point - 0.5f), share = point - 0.5f - below, sum = 0;
        int4 first = to_index(below);
        for (int corner = 0; corner < 1 << AXES; corner++) {
            int4 step = (int4)corner >> (int4)(0, 1, 2, 3) & 1, next = first + step;
            float4 weight = select(1 - share, share, -step);
            sum += weight.x * (AXES > 1 ? weight.y : 1) * (AXES > 2 ? weight.z : 1) * FETCH(next, layer);
        }
        return TO_R(sum);
    }
#endif
    int4 nearest = to_index(floor(point));
    return TO_R(FETCH(nearest, layer));
}
#endif
#endif
