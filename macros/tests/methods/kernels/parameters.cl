kernel void scalars(char a, ushort b, long c, half d, float e, double f, global double *out) {
    out[0] = a;
    out[1] = b;
    out[2] = c;
    out[3] = d;
    out[4] = e;
    out[5] = f;
}

kernel void vectors(float3 shift, int2 by, global float3 *points) {
    points[get_global_id(0)] = points[get_global_id(0)] * (float)(by.x * by.y) + shift;
}

typedef struct { short low, high; } Range;
typedef struct {
    uchar type;
    float4 at;
    Range ranges[2];
    union either { float real; int whole; } either;
    uchar history[33];
} Body;
struct __attribute__((packed)) wire_format { uchar tag; int value; };

kernel void structs(Body body, struct wire_format wire, global Body *bodies) {
    body.at = body.at * (float)body.type + body.either.real;
    body.ranges[wire.tag].high += wire.value;
    bodies[get_global_id(0)] = body;
}

kernel void reverse(global void *memory, local int *tile) {
    global int *numbers = (global int *)memory;
    size_t i = get_local_id(0);
    tile[i] = numbers[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    numbers[i] = tile[get_local_size(0) - 1 - i];
}

kernel void centre(read_only image2d_t image, sampler_t sampler, global float *out) {
    *out = read_imagef(image, sampler, (float2)(1.0f, 1.0f)).x;
}

kernel void relay(global pq_signal32 *from, global pq_signal64 *to) {
    pq_store(to + 1, pq_load(from));
}

#define SIX(x) int x##0, int x##1, int x##2, int x##3, int x##4, int x##5
#define SUM(x) x##0 + x##1 + x##2 + x##3 + x##4 + x##5
kernel void many(SIX(a), SIX(b), SIX(c), SIX(d), global pq_signal32 *more, global int *out) {
    *out = SUM(a) + SUM(b) + SUM(c) + SUM(d) + pq_load(more);
}
