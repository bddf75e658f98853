// Each work-item writes its share of `room`, and adds up another's.
uint exchange(local uint *room, uint len) {
    uint me = get_local_id(0), items = get_local_size(0), sum = 0;
    for (uint i = me; i < len; i += items)
        room[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = me; i < len; i += items)
        sum += room[len - 1 - i];
    return sum;
}

kernel void lent(global uint *sum, local uint *room, uint len) {
    atomic_add(sum, exchange(room, len));
}

#ifdef DECLARED
kernel void declared(global uint *sum) {
    local uint room[DECLARED];
    atomic_add(sum, exchange(room, DECLARED));
}
#endif

#ifdef REQUIRED
__attribute__((reqd_work_group_size(REQUIRED, 1, 1)))
kernel void required(global uint *sum) {
    local uint room[REQUIRED];
    atomic_add(sum, exchange(room, REQUIRED));
}
#endif
