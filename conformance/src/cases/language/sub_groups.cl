#define SIZE
#include "sub_groups.h"

IN_GROUPS(10, 9) kernel void whole_group(global long *out) {
    global long *row = ROW;
    int x = value();
    *row++ = work_group_reduce_add(x);
    *row++ = work_group_scan_inclusive_add((long)x * 0x100000001);
    *row++ = work_group_scan_exclusive_max(x);
    *row++ = work_group_reduce_min((float)x);
    *row++ = work_group_broadcast(x, 3, get_enqueued_local_size(1) - 1);
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    *row++ = work_group_any(x == 50) + 2 * work_group_all(x > -50);
}

IN_GROUPS(90, 1) kernel void apart(global long *out) {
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
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_sub_group);
}
