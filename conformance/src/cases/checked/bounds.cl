// Each kernel is sound for some `n`, and leaves its memory for others.

kernel void put(global int *out, int n) {
    int i = get_global_id(0);
    out[i + n] = i;
}

kernel void gather(global int *out, global const int *from, global const int *places) {
    size_t i = get_global_id(0);
    out[i] = from[places[i]];
}

void set(global int *row, int at) { row[at] = 7; }
kernel void in_helper(global int *out, int n) { set(out + 1, n - 1); }

kernel void in_private(global int *out, int n) {
    int own[4] = {0}, other[4] = {0};
    own[n] = 7;
    out[0] = own[3] + other[0];
}

kernel void in_local(global int *out, int n) {
    local int tile[4];
    tile[n] = 7;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[0] = tile[3];
}

constant int primes[] = {2, 3, 5, 7};
kernel void in_constant(global int *out, int n) { out[0] = primes[n]; }

typedef struct { int values[4], after; } Row;
kernel void in_member(global int *out, int n) {
    global Row *row = (global Row *)out;
    row->values[n] = 7;
    out[0] = out[3];
}

typedef struct { int count; global int *data; } Span;
kernel void in_struct(global int *out, int n) {
    Span spans[2] = {{1, out + 4}, {2, out}};
    Span *last = &spans[1];
    last->data[n + 4] = out[0] = 7;
}

kernel void among_pointers(global int *out, int n) {
    global int *all[4] = {out + 3, out + 2, out + 1, out};
    *all[n] = 7;
}

kernel void in_lane(global int *out, int n) {
    int4 lanes = 0;
    lanes[n] = 7;
    out[0] = lanes.w;
}

kernel void by_vstore(global int *out, int n) { vstore4((int4)7, 0, out + n + 1), out[0] = out[7]; }
kernel void by_vload(global int *out, int n) { out[0] = 7 + vload2(n, out).y; }
kernel void by_atomic(global int *out, int n) { out[0] = 7 + atomic_inc(out + n + 4); }
kernel void by_frexp(global int *out, int n) { frexp(64.0f, out + n + 4), out[0] = out[7]; }

kernel void by_group_copy(global int *out, int n) {
    local int tile[3];
    event_t done = async_work_group_copy(tile, out + 4, n, 0);
    wait_group_events(1, &done);
    out[0] = 7 + tile[2];
}

kernel void misaligned(global int *out, int n) { *(global int *)((global char *)out + n - 3) = 7; }

kernel void through_null(global int *out, int n) {
    global int *p = n == 3 ? out : 0;
    *p = 7;
}

kernel void wrapping(global int *out, int n) {
    int far = INT_MAX - 3 + n;
    if (far > 0) far = 0;
    out[far] = 7;
}

kernel void split_barrier(global int *out, int n) {
    if (get_local_id(0) < 7 - n) barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) out[0] = 7;
}

kernel void in_argument(global int *out, local int *scratch, int n) {
    scratch[n] = 7;
    out[0] = scratch[n];
}

// It forms pointers far outside, and has accesses that never run.
kernel void adventurous(global int *out, global const int *never, int n) {
    global int *end = out + n, *before = out - 1000;
    for (global int *p = out; p < end; p++) *p = end - p;
    if (n < 0 || never) out[-1] = never[5];
    before[1000] += 100;
}

// All of its group goes round the loop, which only its data can tell.
kernel void rounds(global int *out, global const int *counts) {
    local int ring[4];
    int own = get_local_id(0), value = own;
    for (int left = counts[get_group_id(0)]; left > 0; left--) {
        ring[own] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
        value = ring[(own + 1) % 4];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = value;
}

int count_down(int from) {
again:
    if (--from > 3) goto again;
    return from;
}

// Each loop is longer than the turns between two looks for a stop.
kernel void long_loops(global int *out, int n) {
    int i, turns = 0;
    for (i = 0; i < n; i++) {
        if (i % 3) continue;
        if (i > n - 5) break;
        turns++;
    }
    out[0] = turns, out[1] = i, i = 0;
    do i += 2; while (i < 2 * n);
    out[2] = i;
    out[3] = count_down(i);
    for (turns = 0; turns < n; turns++) barrier(CLK_LOCAL_MEM_FENCE);
    out[4] = turns;
}

int unfinished(int n) { if (n > 0) return n; }
kernel void undefined(global int *out, int zero) {
    int unset, row[3];
    local int shared[2];
    out[0] = unset + row[zero] + shared[zero] + unfinished(zero);
    out[1] = (int)(1e20f + zero);
    out[2] = (INT_MIN + zero) / (zero - 1);
    out[3] = INT_MAX + zero + 1 < 0;
}

typedef struct { bool is_on; } Flag;
int after_barrier(int x) { return barrier(CLK_LOCAL_MEM_FENCE), x; }

// It stays inside, unless a `bool` is taken for a number or an index is read too late.
kernel void out_of_order(global int *out, int n) {
    union { uchar bits; bool is_on; } both = {n};
    out[0] = n;
    out[((global Flag *)out)->is_on ? 1 : 0] = out[both.is_on ? 2 : 0] = 7;
    int i = 1;
    ((global int4 *)out)[i][(i = n, 0)] = 7;
    i = 3;
    int pair[2] = {out[i] = 7, after_barrier(i = n)};
}

kernel void never_set(global int *out, int n) {
    ({ global int *all[4]; all[0] = out; all[n - 3][0] = 7; });
}
