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

// Each variable is given only constants, and yet differs between work-items.
KERNEL(parted) {
    int branched = 0, broken = 0, skipped = 0, chosen = 0, switched = 0, guarded = 0, tested = 0;
    WAIT();
    if (LANE % 2) branched = 1;
    for (; broken < 1; broken++) if (LANE % 3) break;
    for (int round = 0; round < 1; round++) {
        if (LANE % 4) continue;
        skipped = 1;
    }
    LANE % 5 ? chosen = 1 : 0;
    switch (LANE % 6) case 1: switched = 1;
    LANE % 7 && (guarded = 1);
    while (tested++ < LANE % 8) {}
    WAIT();
    out[ITEM] = branched | broken << 1 | skipped << 2 | chosen << 3 | switched << 4 | guarded << 5 | tested << 6;
}

int twice_if_odd(int value) {
    WAIT();
    if (value % 2 == 0) return value;
    value *= 2;
    return value;
}

// The helper gets one value for the whole group, and then one for each work-item.
KERNEL(returns) {
    int first = twice_if_odd(get_group_id(0)), second = twice_if_odd(LANE);
    WAIT();
    out[ITEM] = 100 * first + second;
    if (LANE == GROUP - 1) return;
    out[ITEM] += 10000;
}

#define FIVE(step, name) step(name##0) step(name##1) step(name##2) step(name##3) step(name##4)
#define TWENTY(step, name) FIVE(step, name##0) FIVE(step, name##1) FIVE(step, name##2) FIVE(step, name##3)
#define SIXTY(step) TWENTY(step, a) TWENTY(step, b) TWENTY(step, c)
#define DECLARE(name) int name = count++;
#define ADD(name) sum += name++ * LANE;
#define WAIT_AND_ADD(name) WAIT(); ADD(name)

KERNEL(crowded) {
    int count = get_group_id(0), sum = 0;
    SIXTY(DECLARE)
    WAIT();
    SIXTY(ADD)
    out[ITEM] = sum + count;
}

KERNEL(halting) {
    int count = get_group_id(0), sum = 0;
    TWENTY(DECLARE, a)
    TWENTY(WAIT_AND_ADD, a)
    out[ITEM] = sum + count;
}

// In groups of 4 by 2 by 2, stacked along the last axis.
KERNEL(boxes) {
    local int shared[GROUP];
    int lane = (get_local_id(2) * 2 + get_local_id(1)) * 4 + get_local_id(0);
    int item = (get_global_id(2) * 2 + get_global_id(1)) * 4 + get_global_id(0);
    shared[lane] = item;
    WAIT();
    out[item] = shared[GROUP - 1 - lane];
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
