kernel void put(global uint *out, uint n) { out[get_global_id(0) + n] = 7; }

// These run for as long as `words` starts with zero.

kernel void in_a_loop(global volatile uint *words) {
    while (!words[0]) {}
}

kernel void with_no_effect(global uint *words) {
    if (!words[0]) for (;;) {}
}

kernel void in_nested_loops(global uint *words) {
    uint sum = 0, most = words[0] - 1;
    for (uint i = 0; i < most && most > 9; i++)
        for (uint j = 0; j < most; j++)
            for (uint k = 0; k < 500; k++) sum = sum * 3 + k;
    if (sum == 1) words[1] = 1;
}

kernel void by_jumps(global uint *words) {
    uint word = words[0];
again:
    if (!word) goto again;
}

kernel void with_barriers(global uint *words) {
    local uint word;
    do {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) word = words[0];
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (!word);
}

kernel void before_a_barrier(global uint *words) {
    if (get_local_id(0) == 1) while (!words[0]) {}
    barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void with_sub_groups(global uint *words) {
    while (!sub_group_reduce_add(words[0])) {}
}

// It has no loop that looks for a stop.
kernel void churn(global uint *words) {
    uint x = get_global_id(0);
    for (int turn = 0; turn < 8000; turn++) x = x * x + 1;
    if (x == 0) words[1] = 1;
}

// Only the first work-item ends by itself, and it writes outside.
kernel void fault_beside_a_loop(global volatile uint *words, uint n) {
    if (get_global_id(0) == 0) words[n] = 1;
    while (!words[0]) {}
}
