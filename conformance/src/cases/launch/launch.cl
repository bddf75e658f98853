kernel void nothing() {}

kernel void scalars(char a, global long *out, short b, uint c, long d, float e) {
    out[0] = a;
    out[1] = b;
    out[2] = c;
    out[3] = d;
    out[4] = (long)(e * 4.0f);
}

typedef struct { long wide; int narrow; } Padded;

kernel void structure(Padded value, global long *out) {
    out[0] = value.wide;
    out[1] = value.narrow;
}

kernel void many(global long *out,
                 int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k, int l,
                 int m, int n, int o, int p, int q, int r, int s, int t, int u, int v, int w) {
    int all[23] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w};
    for (int at = 0; at < 23; at++)
        out[at] = all[at];
}

kernel void scale(constant float *factor, global float4 *data) {
    data[get_global_id(0)] *= factor[0];
}

// An item that ran twice, or that should not have run, spoils a sum.
kernel void visit(global uint *out, uint width, uint height) {
    uint id = (get_global_id(2) * height + get_global_id(1)) * width + get_global_id(0);
    atomic_add(&out[id], id + 1);
}

kernel void shape(global uint *out) {
    if (get_global_id(0) + get_global_id(1) + get_global_id(2) == 0)
        for (uint axis = 0; axis < 3; axis++) {
            out[axis] = get_global_size(axis);
            out[3 + axis] = get_local_size(axis);
        }
}

kernel void group_sums(global const uint *in, global uint *out, local uint *scratch) {
    size_t me = get_local_id(0);
    scratch[me] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me == 0) {
        uint total = 0;
        for (size_t i = 0; i < get_local_size(0); i++)
            total += scratch[i];
        out[get_group_id(0)] = total;
    }
}
