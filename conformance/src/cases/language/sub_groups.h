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
