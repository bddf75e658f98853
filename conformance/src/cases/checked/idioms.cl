// Each kernel is correct, and moves 5 from `out[6]` to `out[0]`.

typedef struct __attribute__((packed)) { int tag, rows[2][3]; } Tight;
kernel void across_packed_rows(global int *out, int one) {
    global const int *all = &((global Tight *)out)->rows[0][0];
    out[0] = all[5 * one];
}

typedef struct { int first[6], after; } Outer;
kernel void from_first_member(global int *out, int one) {
    global int (*first)[6] = &((global Outer *)out)->first;
    out[0] = ((global Outer *)first)->after;
}

typedef struct { int count, rest[1]; } Open;
kernel void past_open_end(global int *out, int one) { out[0] = ((global Open *)out)->rest[5 * one]; }

typedef struct { int left, right; } Pair;
kernel void by_struct_copies(global int *out, int one) {
    local Pair kept[2];
    kept[one] = ((global Pair *)out)[3 * one];
    ((global Pair *)out)[one - 1] = kept[one];
}
