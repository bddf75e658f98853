// Sub-groups, and the `work_group_` functions. Each first takes the group's scratch memory, and
// whether the work-item really makes the call or is only led through it.
//
// `IS_` + the built-in's name is defined, without `intel_` and, for a reduction or scan, without the
// operation, which is `COMBINE` with its `IDENTITY`. `T` is the type of the value, which has
// `COUNT` lanes and fills `WORDS` words, and `SLOT` holds a scalar one in scratch memory.
//
// A sub-group has `WIDTH` work-items. They are some of the hardware's `LANES`, which the driver deals
// out if `BY_DRIVER` is defined. Without `LANES` they meet in `scratch`, and the whole group must call.
// `CONVERGES` is 1 if it is certain that the whole sub-group calls.

#define PARAMETERS local uint *scratch, bool is_active
#define CONTEXT scratch, is_active
// Without `volatile`, PoCL 7.1 reads what is stored after the next barrier.
#define CELLS ((volatile local uint *)scratch)
// rusticl 22 misplaces values that are narrower than the words of the array.
#define SLOTS ((volatile local SLOT *)scratch)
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
uint size(void) { return min(items() - item() / WIDTH * WIDTH, (uint)WIDTH); }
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
uint read_word(PARAMETERS, uint word, uint from) { return word; }
uint4 ballot(PARAMETERS, int vote) { return (uint4)(vote != 0, 0, 0, 0); }
void meet(void) {}

#elif LANES
#define OWN_BITS (ULONG_MAX >> (64 - WIDTH))
uint first_lane(void) { return WIDTH < LANES ? item() % LANES - lane() : 0; }
uint members(void) { return (uint)(OWN_BITS << first_lane()) & (CONVERGES ? UINT_MAX : pq_lane_activity()); }
uint read_word(PARAMETERS, uint word, uint from) { return pq_lane_read(word, first_lane() + from % WIDTH, members()); }
void meet(void) { pq_lane_barrier(members()); }

uint4 ballot(PARAMETERS, int vote) {
    ulong bits = pq_lane_ballot(vote, members()) >> first_lane() & OWN_BITS;
    return (uint4)((uint)bits, (uint)(bits >> 32), 0, 0);
}

#else
void meet(void) { barrier(BOTH_FENCES); }

uint read_word(PARAMETERS, uint word, uint from) {
    CELLS[item()] = word;
    barrier(CLK_LOCAL_MEM_FENCE);
    word = CELLS[item() - lane() + min(from % WIDTH, size() - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
    return word;
}

uint4 ballot(PARAMETERS, int vote) {
    CELLS[item()] = is_active && vote;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint4 bits = 0;
    for (uint at = 0, first = item() - lane(), end = size(); at < end; at++) {
        bits |= (uint4)(CELLS[first + at] << at) & as_uint4((uint4)(0, 1, 2, 3) == at / 32);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return bits;
}
#endif

T read(PARAMETERS, T x, uint from) {
#if WIDTH == 1
    return x;
#else
    union { T value; uint words[WORDS]; } both;
    both.words[0] = 0, both.value = x;
#if WORDS == 1
    both.words[0] = read_word(CONTEXT, both.words[0], from);
#else
#pragma unroll
    for (int at = 0; at < WORDS; at++) both.words[at] = read_word(CONTEXT, both.words[at], from);
#endif
    return both.value;
#endif
}

#if defined(COMBINE)
T combine(T a, T b) { return COMBINE; }

#if LANES
T inclusive(PARAMETERS, T x) {
#pragma unroll
    for (uint distance = 1; distance < WIDTH; distance *= 2) {
        T earlier = read(CONTEXT, x, lane() - distance);
        if (lane() >= distance) x = combine(earlier, x);
    }
    return x;
}

T exclusive(PARAMETERS, T x) {
    x = read(CONTEXT, inclusive(CONTEXT, x), lane() - 1);
    return lane() ? x : (T)IDENTITY;
}

// In a short sub-group, only the first lane is sure to get every value.
T reduce(PARAMETERS, T x) {
#pragma unroll
    for (uint distance = WIDTH / 2; distance; distance /= 2) {
        T other = read(CONTEXT, x, lane() ^ distance);
        if ((lane() ^ distance) < size()) x = combine(x, other);
    }
    return size() < WIDTH ? read(CONTEXT, x, 0) : x;
}

#define TOTAL(index) SLOTS[index]

// Leaves each sub-group's total in `TOTAL`, and gives what precedes the work-item in its own.
T publish(PARAMETERS, T x) {
    T before = exclusive(CONTEXT, x);
    if (lane() == size() - 1) TOTAL(sub_group()) = combine(before, x);
    barrier(CLK_LOCAL_MEM_FENCE);
    return before;
}

#else
#define TOTAL(index) SLOTS[min((index) * WIDTH + WIDTH, items()) - 1]

T publish(PARAMETERS, T x) {
    SLOTS[item()] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = item() + 1, end = lane() ? 0 : item() + size(); at < end; at++) {
        SLOTS[at] = combine(SLOTS[at - 1], SLOTS[at]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return lane() ? SLOTS[item() - 1] : (T)IDENTITY;
}

T release(T x) { return barrier(CLK_LOCAL_MEM_FENCE), x; }
T inclusive(PARAMETERS, T x) { return publish(CONTEXT, x), release(SLOTS[item()]); }
T exclusive(PARAMETERS, T x) { return release(publish(CONTEXT, x)); }
T reduce(PARAMETERS, T x) { return publish(CONTEXT, x), release(TOTAL(sub_group())); }
#endif

// The totals of the first `count` sub-groups and then `last`. It is the last use of the scratch memory.
T after_totals(PARAMETERS, uint count, T last) {
    T sum = IDENTITY;
    for (uint index = 0; index < count; index++) sum = combine(sum, TOTAL(index));
    barrier(CLK_LOCAL_MEM_FENCE);
    return combine(sum, last);
}

T reduce_group(PARAMETERS, T x) { return publish(CONTEXT, x), after_totals(CONTEXT, sub_groups(), IDENTITY); }
#endif

// The built-in function itself.

#if defined(IS_get_sub_group_local_id)
uint built_in(PARAMETERS) { return lane(); }
#elif defined(IS_get_sub_group_size)
uint built_in(PARAMETERS) { return size(); }
#elif defined(IS_get_sub_group_id)
uint built_in(PARAMETERS) { return sub_group(); }
#elif defined(IS_get_num_sub_groups) || defined(IS_get_enqueued_num_sub_groups)
uint built_in(PARAMETERS) { return sub_groups(); }
#elif defined(IS_get_max_sub_group_size)
uint built_in(PARAMETERS) { return WIDTH; }
#elif defined(IS_get_local_linear_id)
size_t built_in(PARAMETERS) { return item(); }
#elif defined(IS_get_enqueued_local_size)
size_t built_in(PARAMETERS, uint axis) { return get_local_size(axis); }
#elif defined(IS_get_global_linear_id)
size_t built_in(PARAMETERS) {
    return get_global_id(0) + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2));
}

#elif defined(IS_sub_group_barrier) || defined(IS_work_group_barrier)
#if defined(IS_work_group_barrier)
#define meet() barrier(BOTH_FENCES)
#endif
#if ARGUMENTS == 1
void built_in(PARAMETERS, uint flags) { meet(); }
#else
void built_in(PARAMETERS, uint flags, int scope) {
    atomic_work_item_fence(flags, memory_order_release, scope);
    meet();
    atomic_work_item_fence(flags, memory_order_acquire, scope);
}
#endif

#elif defined(IS_sub_group_broadcast) || defined(IS_sub_group_non_uniform_broadcast) || defined(IS_sub_group_shuffle)
T built_in(PARAMETERS, T x, uint from) { return read(CONTEXT, x, from); }
#elif defined(IS_sub_group_broadcast_first)
T built_in(PARAMETERS, T x) { return read(CONTEXT, x, lowest(ballot(CONTEXT, 1))); }
#elif defined(IS_sub_group_shuffle_xor)
T built_in(PARAMETERS, T x, uint mask) { return read(CONTEXT, x, lane() ^ mask); }
#elif defined(IS_sub_group_shuffle_up) && ARGUMENTS == 2
T built_in(PARAMETERS, T x, uint distance) { return read(CONTEXT, x, lane() - distance); }
#elif defined(IS_sub_group_shuffle_down) && ARGUMENTS == 2
T built_in(PARAMETERS, T x, uint distance) { return read(CONTEXT, x, lane() + distance); }
#elif defined(IS_sub_group_shuffle_up)
T built_in(PARAMETERS, T previous, T current, uint distance) {
    previous = read(CONTEXT, previous, lane() - distance), current = read(CONTEXT, current, lane() - distance);
    return distance <= lane() ? current : previous;
}
#elif defined(IS_sub_group_shuffle_down)
T built_in(PARAMETERS, T current, T next, uint distance) {
    current = read(CONTEXT, current, lane() + distance), next = read(CONTEXT, next, lane() + distance);
    return lane() + distance < WIDTH ? current : next;
}

#elif defined(READS_BLOCK) || defined(WRITES_BLOCK)
#if COUNT == 1
#define PART(at) x
#else
#define PART(at) x[at]
#endif
#if defined(READS_BLOCK)
T built_in(PARAMETERS, POINTER from) {
    T x = 0;
#pragma unroll
    for (uint at = 0; at < COUNT; at++) PART(at) = from[lane() + at * WIDTH];
    return x;
}
#else
void built_in(PARAMETERS, POINTER to, T x) {
#pragma unroll
    for (uint at = 0; at < COUNT; at++) to[lane() + at * WIDTH] = PART(at);
}
#endif

#elif defined(IS_sub_group_any) || defined(IS_sub_group_non_uniform_any)
int built_in(PARAMETERS, int vote) { return count(ballot(CONTEXT, vote)) != 0; }
#elif defined(IS_sub_group_all) || defined(IS_sub_group_non_uniform_all)
int built_in(PARAMETERS, int vote) { return count(ballot(CONTEXT, !vote)) == 0; }
#elif defined(IS_sub_group_non_uniform_all_equal)
int built_in(PARAMETERS, T x) { return count(ballot(CONTEXT, x != read(CONTEXT, x, lowest(ballot(CONTEXT, 1))))) == 0; }
#elif defined(IS_sub_group_elect)
int built_in(PARAMETERS) { return lane() == lowest(ballot(CONTEXT, 1)); }
#elif defined(IS_sub_group_ballot)
uint4 built_in(PARAMETERS, int vote) { return ballot(CONTEXT, vote); }

#elif defined(IS_sub_group_inverse_ballot)
int built_in(PARAMETERS, uint4 bits) { return count(bits & below(lane() + 1) & ~below(lane())); }
#elif defined(IS_sub_group_ballot_bit_extract)
int built_in(PARAMETERS, uint4 bits, uint at) { return count(bits & below(at + 1) & ~below(at)); }
#elif defined(IS_sub_group_ballot_bit_count)
uint built_in(PARAMETERS, uint4 bits) { return count(bits & below(size())); }
#elif defined(IS_sub_group_ballot_inclusive_scan)
uint built_in(PARAMETERS, uint4 bits) { return count(bits & below(lane() + 1)); }
#elif defined(IS_sub_group_ballot_exclusive_scan)
uint built_in(PARAMETERS, uint4 bits) { return count(bits & below(lane())); }
#elif defined(IS_sub_group_ballot_find_lsb)
uint built_in(PARAMETERS, uint4 bits) { return lowest(bits & below(size())); }
#elif defined(IS_sub_group_ballot_find_msb)
uint built_in(PARAMETERS, uint4 bits) { return highest(bits & below(size())); }
#elif defined(IS_get_sub_group_eq_mask)
uint4 built_in(PARAMETERS) { return below(lane() + 1) & ~below(lane()); }
#elif defined(IS_get_sub_group_ge_mask)
uint4 built_in(PARAMETERS) { return below(WIDTH) & ~below(lane()); }
#elif defined(IS_get_sub_group_gt_mask)
uint4 built_in(PARAMETERS) { return below(WIDTH) & ~below(lane() + 1); }
#elif defined(IS_get_sub_group_le_mask)
uint4 built_in(PARAMETERS) { return below(lane() + 1); }
#elif defined(IS_get_sub_group_lt_mask)
uint4 built_in(PARAMETERS) { return below(lane()); }

#elif defined(IS_sub_group_reduce)
T built_in(PARAMETERS, T x) { return reduce(CONTEXT, x); }
#elif defined(IS_sub_group_scan_inclusive)
T built_in(PARAMETERS, T x) { return inclusive(CONTEXT, x); }
#elif defined(IS_sub_group_scan_exclusive)
T built_in(PARAMETERS, T x) { return exclusive(CONTEXT, x); }

#elif defined(IS_work_group_reduce)
T built_in(PARAMETERS, T x) { return reduce_group(CONTEXT, x); }
#elif defined(IS_work_group_any)
int built_in(PARAMETERS, int vote) { return reduce_group(CONTEXT, vote != 0) != 0; }
#elif defined(IS_work_group_all)
int built_in(PARAMETERS, int vote) { return reduce_group(CONTEXT, vote == 0) == 0; }
#elif defined(IS_work_group_scan_inclusive)
T built_in(PARAMETERS, T x) { return after_totals(CONTEXT, sub_group(), combine(publish(CONTEXT, x), x)); }
#elif defined(IS_work_group_scan_exclusive)
T built_in(PARAMETERS, T x) { return after_totals(CONTEXT, sub_group(), publish(CONTEXT, x)); }
#elif defined(IS_work_group_broadcast)
T broadcast(PARAMETERS, T x, uint from) {
    if (item() == from) *SLOTS = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    x = *SLOTS;
    barrier(CLK_LOCAL_MEM_FENCE);
    return x;
}
#if ARGUMENTS == 2
T built_in(PARAMETERS, T value, size_t x) { return broadcast(CONTEXT, value, x); }
#elif ARGUMENTS == 3
T built_in(PARAMETERS, T value, size_t x, size_t y) { return broadcast(CONTEXT, value, item_at(x, y, 0)); }
#else
T built_in(PARAMETERS, T value, size_t x, size_t y, size_t z) { return broadcast(CONTEXT, value, item_at(x, y, z)); }
#endif
#else
#error no such function
#endif
