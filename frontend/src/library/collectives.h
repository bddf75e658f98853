// Sub-groups, and the `work_group_` functions. Each takes the group's scratch memory first.
//
// `IS_` + the built-in's name is defined, without `intel_` and, for a reduction or scan, without the
// operation, which is `COMBINE` with its `IDENTITY`. `T` is the type of the value, which has
// `COUNT` lanes and fills `WORDS` words, and `SLOT` holds a scalar one in scratch memory.
//
// A sub-group has `WIDTH` work-items. They are some of the hardware's `LANES`, which the driver deals
// out if `BY_DRIVER` is defined. Without `LANES` they meet in `scratch`, and the whole group must call.
// `CONVERGES` is 1 if it is certain that the whole sub-group calls.

#define SCRATCH local uint *scratch
// rusticl 22 misplaces values that are narrower than the words of the array.
#define SLOTS ((local SLOT *)scratch)
#define BOTH_FENCES (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

uint item_at(uint x, uint y, uint z) { return x + (uint)get_local_size(0) * (y + (uint)get_local_size(1) * z); }
uint item(void) { return item_at(get_local_id(0), get_local_id(1), get_local_id(2)); }
uint items(void) { return (uint)get_local_size(0) * (uint)get_local_size(1) * (uint)get_local_size(2); }

#if defined(BY_DRIVER)
uint lane(void) { return pq_lane_id(); }
uint size(void) { return pq_lane_count(); }
uint sub_group(void) { return pq_lane_group(); }
uint sub_groups(void) { return pq_lane_groups(); }
#else
uint lane(void) { return item() % WIDTH; }
uint size(void) { return min(items() - (item() - lane()), (uint)WIDTH); }
uint sub_group(void) { return item() / WIDTH; }
uint sub_groups(void) { return (items() + WIDTH - 1) / WIDTH; }
#endif

// The bits of the first `count` lanes.
uint4 below(uint count) {
    uint4 own = min(sub_sat((uint4)count, (uint4)(0, 32, 64, 96)), 32u);
    return select(((uint4)1 << own) - 1, (uint4)UINT_MAX, own == 32u);
}

uint count(uint4 bits) { return bits = popcount(bits), bits.x + bits.y + bits.z + bits.w; }

uint highest(uint4 bits) {
    return bits.w ? 127 - clz(bits.w) : bits.z ? 95 - clz(bits.z) : bits.y ? 63 - clz(bits.y) : 31 - clz(bits.x);
}

uint lowest(uint4 bits) {
    bits &= -bits;
    return bits.x ? 31 - clz(bits.x) : bits.y ? 63 - clz(bits.y) : bits.z ? 95 - clz(bits.z) : 127 - clz(bits.w);
}

// What the rest is made of.

#if LANES == 1
uint read_word(SCRATCH, uint word, uint from) { return word; }
uint4 ballot(SCRATCH, int vote) { return (uint4)(vote != 0, 0, 0, 0); }
void meet(void) {}

#elif LANES
#define OWN_BITS (ULONG_MAX >> (64 - WIDTH))
uint first_lane(void) { return WIDTH < LANES ? item() % LANES - lane() : 0; }
uint members(void) { return (uint)(OWN_BITS << first_lane()) & (CONVERGES ? UINT_MAX : pq_lane_activity()); }
uint read_word(SCRATCH, uint word, uint from) { return pq_lane_read(word, first_lane() + from % WIDTH, members()); }
void meet(void) { pq_lane_barrier(members()); }

uint4 ballot(SCRATCH, int vote) {
    ulong bits = pq_lane_ballot(vote, members()) >> first_lane() & OWN_BITS;
    return (uint4)((uint)bits, (uint)(bits >> 32), 0, 0);
}

#else
void meet(void) { barrier(BOTH_FENCES); }

uint read_word(SCRATCH, uint word, uint from) {
    scratch[item()] = word;
    barrier(CLK_LOCAL_MEM_FENCE);
    word = scratch[item() - lane() + min(from % WIDTH, size() - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
    return word;
}

uint4 ballot(SCRATCH, int vote) {
    scratch[item()] = vote != 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint4 bits = 0;
    for (uint at = 0, first = item() - lane(), end = size(); at < end; at++) {
        bits |= (uint4)(scratch[first + at] << at) & as_uint4((uint4)(0, 1, 2, 3) == at / 32);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return bits;
}
#endif

T read(SCRATCH, T x, uint from) {
    if (WIDTH == 1) return x;
    union { T value; uint words[WORDS]; } both;
    both.words[0] = 0, both.value = x;
#if WORDS == 1
    both.words[0] = read_word(scratch, both.words[0], from);
#else
#pragma unroll
    for (int at = 0; at < WORDS; at++) both.words[at] = read_word(scratch, both.words[at], from);
#endif
    return both.value;
}

#if defined(COMBINE)
T combine(T a, T b) { return COMBINE; }

#if LANES
T inclusive(SCRATCH, T x) {
#pragma unroll
    for (uint distance = 1; distance < WIDTH; distance *= 2) {
        T earlier = read(scratch, x, lane() - distance);
        if (lane() >= distance) x = combine(earlier, x);
    }
    return x;
}

T exclusive(SCRATCH, T x) {
    x = read(scratch, inclusive(scratch, x), lane() - 1);
    return lane() ? x : (T)IDENTITY;
}

// In a short sub-group, only the first lane is sure to get every value.
T reduce(SCRATCH, T x) {
#pragma unroll
    for (uint distance = WIDTH / 2; distance; distance /= 2) {
        T other = read(scratch, x, lane() ^ distance);
        if ((lane() ^ distance) < size()) x = combine(x, other);
    }
    return size() < WIDTH ? read(scratch, x, 0) : x;
}

#define TOTAL(index) SLOTS[index]

// Leaves each sub-group's total in `TOTAL`, and gives what precedes the work-item in its own.
T publish(SCRATCH, T x) {
    T before = exclusive(scratch, x);
    if (lane() == size() - 1) TOTAL(sub_group()) = combine(before, x);
    barrier(CLK_LOCAL_MEM_FENCE);
    return before;
}

#else
#define TOTAL(index) SLOTS[min((index) * WIDTH + WIDTH, items()) - 1]

T publish(SCRATCH, T x) {
    SLOTS[item()] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = item() + 1, end = lane() ? 0 : item() + size(); at < end; at++) {
        SLOTS[at] = combine(SLOTS[at - 1], SLOTS[at]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return lane() ? SLOTS[item() - 1] : (T)IDENTITY;
}

T release(T x) { return barrier(CLK_LOCAL_MEM_FENCE), x; }
T inclusive(SCRATCH, T x) { return publish(scratch, x), release(SLOTS[item()]); }
T exclusive(SCRATCH, T x) { return release(publish(scratch, x)); }
T reduce(SCRATCH, T x) { return publish(scratch, x), release(TOTAL(sub_group())); }
#endif

// The totals of the first `count` sub-groups and then `last`. It is the last use of the scratch memory.
T after_totals(SCRATCH, uint count, T last) {
    T sum = IDENTITY;
    for (uint index = 0; index < count; index++) sum = combine(sum, TOTAL(index));
    barrier(CLK_LOCAL_MEM_FENCE);
    return combine(sum, last);
}

T reduce_group(SCRATCH, T x) { return publish(scratch, x), after_totals(scratch, sub_groups(), IDENTITY); }
#endif

// The built-in function itself.

#if defined(IS_get_sub_group_local_id)
uint built_in(SCRATCH) { return lane(); }
#elif defined(IS_get_sub_group_size)
uint built_in(SCRATCH) { return size(); }
#elif defined(IS_get_sub_group_id)
uint built_in(SCRATCH) { return sub_group(); }
#elif defined(IS_get_num_sub_groups) || defined(IS_get_enqueued_num_sub_groups)
uint built_in(SCRATCH) { return sub_groups(); }
#elif defined(IS_get_max_sub_group_size)
uint built_in(SCRATCH) { return WIDTH; }
#elif defined(IS_get_local_linear_id)
size_t built_in(SCRATCH) { return item(); }
#elif defined(IS_get_enqueued_local_size)
size_t built_in(SCRATCH, uint axis) { return get_local_size(axis); }
#elif defined(IS_get_global_linear_id)
size_t built_in(SCRATCH) {
    return get_global_id(0) + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2));
}

#elif defined(IS_sub_group_barrier) || defined(IS_work_group_barrier)
#if defined(IS_work_group_barrier)
#define meet() barrier(BOTH_FENCES)
#endif
#if ARGUMENTS == 1
void built_in(SCRATCH, uint flags) { meet(); }
#else
void built_in(SCRATCH, uint flags, int scope) {
    atomic_work_item_fence(flags, memory_order_release, scope);
    meet();
    atomic_work_item_fence(flags, memory_order_acquire, scope);
}
#endif

#elif defined(IS_sub_group_broadcast) || defined(IS_sub_group_non_uniform_broadcast) || defined(IS_sub_group_shuffle)
T built_in(SCRATCH, T x, uint from) { return read(scratch, x, from); }
#elif defined(IS_sub_group_broadcast_first)
T built_in(SCRATCH, T x) { return read(scratch, x, lowest(ballot(scratch, 1))); }
#elif defined(IS_sub_group_shuffle_xor)
T built_in(SCRATCH, T x, uint mask) { return read(scratch, x, lane() ^ mask); }
#elif defined(IS_sub_group_shuffle_up) && ARGUMENTS == 2
T built_in(SCRATCH, T x, uint distance) { return read(scratch, x, lane() - distance); }
#elif defined(IS_sub_group_shuffle_down) && ARGUMENTS == 2
T built_in(SCRATCH, T x, uint distance) { return read(scratch, x, lane() + distance); }
#elif defined(IS_sub_group_shuffle_up)
T built_in(SCRATCH, T previous, T current, uint distance) {
    previous = read(scratch, previous, lane() - distance), current = read(scratch, current, lane() - distance);
    return distance <= lane() ? current : previous;
}
#elif defined(IS_sub_group_shuffle_down)
T built_in(SCRATCH, T current, T next, uint distance) {
    current = read(scratch, current, lane() + distance), next = read(scratch, next, lane() + distance);
    return lane() + distance < WIDTH ? current : next;
}

#elif defined(READS_BLOCK) || defined(WRITES_BLOCK)
#if COUNT == 1
#define PART(at) x
#else
#define PART(at) x[at]
#endif
#if defined(READS_BLOCK)
T built_in(SCRATCH, POINTER from) {
    T x = 0;
#pragma unroll
    for (uint at = 0; at < COUNT; at++) PART(at) = from[lane() + at * WIDTH];
    return x;
}
#else
void built_in(SCRATCH, POINTER to, T x) {
#pragma unroll
    for (uint at = 0; at < COUNT; at++) to[lane() + at * WIDTH] = PART(at);
}
#endif

#elif defined(IS_sub_group_any) || defined(IS_sub_group_non_uniform_any)
int built_in(SCRATCH, int vote) { return count(ballot(scratch, vote)) != 0; }
#elif defined(IS_sub_group_all) || defined(IS_sub_group_non_uniform_all)
int built_in(SCRATCH, int vote) { return count(ballot(scratch, !vote)) == 0; }
#elif defined(IS_sub_group_non_uniform_all_equal)
int built_in(SCRATCH, T x) { return count(ballot(scratch, x != read(scratch, x, lowest(ballot(scratch, 1))))) == 0; }
#elif defined(IS_sub_group_elect)
int built_in(SCRATCH) { return lane() == lowest(ballot(scratch, 1)); }
#elif defined(IS_sub_group_ballot)
uint4 built_in(SCRATCH, int vote) { return ballot(scratch, vote); }

#elif defined(IS_sub_group_inverse_ballot)
int built_in(SCRATCH, uint4 bits) { return count(bits & below(lane() + 1) & ~below(lane())); }
#elif defined(IS_sub_group_ballot_bit_extract)
int built_in(SCRATCH, uint4 bits, uint at) { return count(bits & below(at + 1) & ~below(at)); }
#elif defined(IS_sub_group_ballot_bit_count)
uint built_in(SCRATCH, uint4 bits) { return count(bits & below(size())); }
#elif defined(IS_sub_group_ballot_inclusive_scan)
uint built_in(SCRATCH, uint4 bits) { return count(bits & below(lane() + 1)); }
#elif defined(IS_sub_group_ballot_exclusive_scan)
uint built_in(SCRATCH, uint4 bits) { return count(bits & below(lane())); }
#elif defined(IS_sub_group_ballot_find_lsb)
uint built_in(SCRATCH, uint4 bits) { return lowest(bits & below(size())); }
#elif defined(IS_sub_group_ballot_find_msb)
uint built_in(SCRATCH, uint4 bits) { return highest(bits & below(size())); }
#elif defined(IS_get_sub_group_eq_mask)
uint4 built_in(SCRATCH) { return below(lane() + 1) & ~below(lane()); }
#elif defined(IS_get_sub_group_ge_mask)
uint4 built_in(SCRATCH) { return below(WIDTH) & ~below(lane()); }
#elif defined(IS_get_sub_group_gt_mask)
uint4 built_in(SCRATCH) { return below(WIDTH) & ~below(lane() + 1); }
#elif defined(IS_get_sub_group_le_mask)
uint4 built_in(SCRATCH) { return below(lane() + 1); }
#elif defined(IS_get_sub_group_lt_mask)
uint4 built_in(SCRATCH) { return below(lane()); }

#elif defined(IS_sub_group_reduce)
T built_in(SCRATCH, T x) { return reduce(scratch, x); }
#elif defined(IS_sub_group_scan_inclusive)
T built_in(SCRATCH, T x) { return inclusive(scratch, x); }
#elif defined(IS_sub_group_scan_exclusive)
T built_in(SCRATCH, T x) { return exclusive(scratch, x); }

#elif defined(IS_work_group_reduce)
T built_in(SCRATCH, T x) { return reduce_group(scratch, x); }
#elif defined(IS_work_group_any)
int built_in(SCRATCH, int vote) { return reduce_group(scratch, vote != 0) != 0; }
#elif defined(IS_work_group_all)
int built_in(SCRATCH, int vote) { return reduce_group(scratch, vote == 0) == 0; }
#elif defined(IS_work_group_scan_inclusive)
T built_in(SCRATCH, T x) { return after_totals(scratch, sub_group(), combine(publish(scratch, x), x)); }
#elif defined(IS_work_group_scan_exclusive)
T built_in(SCRATCH, T x) { return after_totals(scratch, sub_group(), publish(scratch, x)); }
#elif defined(IS_work_group_broadcast)
T broadcast(SCRATCH, T x, uint from) {
    if (item() == from) *SLOTS = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    x = *SLOTS;
    barrier(CLK_LOCAL_MEM_FENCE);
    return x;
}
#if ARGUMENTS == 2
T built_in(SCRATCH, T value, size_t x) { return broadcast(scratch, value, x); }
#elif ARGUMENTS == 3
T built_in(SCRATCH, T value, size_t x, size_t y) { return broadcast(scratch, value, item_at(x, y, 0)); }
#else
T built_in(SCRATCH, T value, size_t x, size_t y, size_t z) { return broadcast(scratch, value, item_at(x, y, z)); }
#endif
#else
#error no such function
#endif
