// Kernels whose work-items each write one row of `out`. `SIZE` is their attribute, or nothing.

#define COLUMNS 16
#define ROW out + COLUMNS * get_global_linear_id()
// Some drivers allow so large a group only if it is required.
#define IN_GROUPS(x, y) __attribute__((reqd_work_group_size(x, y, 1)))

// As in the case.
int value(void) { return (int)(get_global_linear_id() * 37 % 101) - 50; }

float total(float x) { return sub_group_reduce_add(x); }

SIZE IN_GROUPS(90, 1) kernel void exchange(global long *out, local int *board, int rounds) {
    global long *row = ROW;
    uint lane = get_sub_group_local_id(), size = get_sub_group_size();
    int x = value();
    *row++ = get_sub_group_id(), *row++ = lane, *row++ = size;
    *row++ = get_num_sub_groups(), *row++ = get_max_sub_group_size();

    float sum = 0;
    for (int round = 0; round < rounds; round++) sum += total(x + round);
    *row++ = sum;
    *row++ = sub_group_scan_inclusive_max((long)x * 0x100000001);
    *row++ = sub_group_scan_exclusive_min((char)x);
    *row++ = sub_group_broadcast((half2)(0, x), size - 1).y;
    *row++ = sub_group_shuffle(x, size - 1 - lane);
    int later = intel_sub_group_shuffle_down(x, -x, 1);
    *row++ = lane + 1 < size || size == get_max_sub_group_size() ? later : 0;

    uint4 votes = sub_group_ballot(x > 0);
    *row++ = as_long(votes.xy);
    *row++ = sub_group_ballot_exclusive_scan(votes);
    *row++ = sub_group_any(x > 40) + 2 * sub_group_all(x > -45);

    local int *own = board + get_sub_group_id() * get_max_sub_group_size();
    own[lane] = x;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    *row++ = own[(lane + 1) % size];

    local uint *block = (local uint *)board + 256 + 2 * (own - board);
    intel_sub_group_block_write2(block, (uint2)(1, x));
    *row++ = (int)block[lane + get_max_sub_group_size()] * (int)intel_sub_group_block_read2(block).x;
}

// Sub-groups turn, skip and leave at different times.
int winding(int id, int x) {
    int sum = 0, weights[] = {1, 10, 100, 1000};
    if (id % 5 == 4) return -1;
    for (int turn = 0; turn < 2 + id % 3; turn++) {
        if (turn == id) continue;
        for (int inner = 0; inner < 3; inner++) {
            if (inner * turn == 6) return -sum;
        }
        sum += weights[turn] * sub_group_reduce_min(x);
        if (id == 1) break;
    }
    return sum;
}

SIZE IN_GROUPS(90, 1) kernel void apart(global long *out) {
    global long *row = ROW;
    uint lane = get_sub_group_local_id();
    int x = value();
    *row++ = get_sub_group_id(), *row++ = lane;
    if (get_sub_group_id() % 2) row[0] = sub_group_reduce_max(x);
    if (x > 0) {
        uint4 present = sub_group_ballot(1);
        row[1] = sub_group_ballot_bit_count(present & get_sub_group_ge_mask());
        row[2] = sub_group_ballot_find_msb(present);
        row[3] = sub_group_broadcast_first(x);
        row[4] = sub_group_elect() + 2 * sub_group_non_uniform_all_equal(x > 5);
    }
    row[5] = winding(get_sub_group_id(), x);
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_sub_group);
}
