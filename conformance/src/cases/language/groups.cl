// Each kernel gives one number per work-item. The host runs them in groups of GROUP.

#define GROUP 16
#define KERNEL(name) kernel void name(global int *out)
#define ITEM ((int)get_global_id(0))
#define LANE ((int)get_local_id(0))
#define WAIT() barrier(CLK_LOCAL_MEM_FENCE)

int group_sum(local int *shared, int value) {
    shared[LANE] = value;
    for (int step = GROUP / 2; step > 0; step /= 2) {
        WAIT();
        if (LANE < step) shared[LANE] += shared[LANE + step];
    }
    WAIT();
    int sum = shared[0];
    WAIT();
    return sum;
}

// What the next work-item of the group passes.
int from_next(local int *shared, int value) {
    shared[LANE] = value;
    WAIT();
    value = shared[(LANE + 1) % GROUP];
    WAIT();
    return value;
}

int from_second_next(local int *shared, int value) {
    return from_next(shared, from_next(shared, value));
}

KERNEL(scan) {
    local int sums[2][GROUP];
    int side = 0;
    sums[side][LANE] = ITEM;
    for (int distance = 1; distance < GROUP; distance *= 2, side ^= 1) {
        WAIT();
        sums[!side][LANE] = sums[side][LANE] + (LANE >= distance ? sums[side][LANE - distance] : 0);
    }
    out[ITEM] = sums[side][LANE];
}

KERNEL(helpers) {
    local int shared[GROUP];
    out[ITEM] = 1000 * group_sum(shared, ITEM) + from_second_next(shared, LANE);
}

KERNEL(conditions) {
    local int shared[GROUP];
    int rounds = 0, left = LANE;
    while (group_sum(shared, left) > 100) left -= left > 0, rounds++;
    int odd = get_group_id(0) % 2;
    out[ITEM] = 100 * rounds + (odd ? from_next(shared, LANE) : 50);
    if (odd && group_sum(shared, 1) == GROUP) out[ITEM] += 1000;
}

KERNEL(jumps) {
    local int shared[GROUP];
    int value = LANE;
    for (int round = 0;; round++) {
        if (round == 1) continue;
        shared[LANE] = value;
        WAIT();
        value = shared[(LANE + 1) % GROUP];
        WAIT();
        if (round == 3) break;
    }
    out[ITEM] = value;
}

KERNEL(lasting) {
    local int shared[GROUP];
    struct { int a; float2 b; } record = {ITEM, (float2)(1, LANE)};
    int cells[3] = {0, ITEM, 0}, plain = 2 * ITEM, *at = &plain;
    out += ITEM;
    cells[LANE % 2 * 2] = from_next(shared, LANE);
    *at += 1;
    WAIT();
    *out = record.a + (int)record.b.y + cells[0] + cells[1] + cells[2] + plain;
}

KERNEL(counts) {
    local int in_group;
    if (LANE == 0) in_group = 0;
    WAIT();
    atomic_add(&in_group, LANE);
    WAIT();
    atomic_add(out + LANE, in_group);
}

KERNEL(copies) {
    local int shared[GROUP];
    global int *own = out + get_group_id(0) * GROUP;
    own[LANE] = ITEM;
    barrier(CLK_GLOBAL_MEM_FENCE);
    event_t copied = async_work_group_strided_copy(shared, own, GROUP / 2, 2, 0);
    copied = async_work_group_strided_copy(shared + GROUP / 2, own + 1, GROUP / 2, 2, copied);
    wait_group_events(1, &copied);
    WAIT();
    copied = async_work_group_copy(own, shared, GROUP, 0);
    wait_group_events(1, &copied);
}

kernel void several_locals(global int *out, local char *bytes, local int4 *wide, local short *narrow) {
    local int own[GROUP];
    if (LANE < 3) bytes[LANE] = 1 + LANE;
    wide[LANE] = (int4)(10 * LANE), narrow[LANE] = 1000 * LANE, own[LANE] = 100000 * LANE;
    WAIT();
    int other = GROUP - 1 - LANE;
    out[ITEM] = bytes[LANE % 3] + wide[other].w + narrow[other] + own[other];
}

kernel __attribute__((reqd_work_group_size(GROUP / 2, 1, 1))) void required(global int *out) {
    out[ITEM] = 100 * get_local_size(0) + LANE;
}
