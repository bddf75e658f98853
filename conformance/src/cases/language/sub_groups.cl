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
