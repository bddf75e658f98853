// What the checked form of a kernel calls. `IS_` + the name of one function is defined.
//
// `state` is the work-item's own, and keeps its first fault until `report`. `record` is the queue's.
// `request` is in the host's memory, or without signals the record itself. The host sets its first word to
// stop the queue's kernels, and `checked/report.rs` reads the rest. `flag` is a word of the group's, and
// `caller` the site of the call by which the library was entered.

#define PARAMETERS \
    private ulong *state, global ulong *record, global uint *request, local uint *flag, uint caller
#define CONTEXT state, record, request, flag, caller

#define CODE state[0]
#define OFFSET state[1]
#define SIZE state[2]
#define POLLS state[3]
#define TAG state[4]
#define IS_GPU state[5]

#define STOP ((volatile global uint *)record)
#define CLAIM (STOP + 1)
#define REQUEST ((volatile global uint *)request)
#define FLAG ((volatile local uint *)flag)

bool allows(PARAMETERS, bool is_inside, uint site, uint object, ulong offset, ulong size) {
    bool is_first = !is_inside & CODE == 0;
    CODE = is_first ? site | (ulong)caller << SITE_BITS | (ulong)object << 2 * SITE_BITS : CODE;
    OFFSET = is_first ? offset : OFFSET;
    SIZE = is_first ? size : SIZE;
    return is_inside;
}

void report(PARAMETERS) {
    if (CODE == 0) return;
    if (*CLAIM == 0 && atomic_xchg(CLAIM, 1) == 0) {
        global ulong *to = (global ulong *)request;
        to[1] = TAG, to[2] = CODE, to[3] = OFFSET, to[4] = SIZE;
        to[5] = get_global_id(0), to[6] = get_global_id(1), to[7] = get_global_id(2);
    }
    atomic_xchg(STOP, 1);
}

uint item(void) { return get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2)); }
uint items(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

// A GPU reads the request across a bus, about once in a microsecond however many work-items ask. So few
// look at it, and they tell the others.
bool looks(PARAMETERS, bool is_due) {
    if ((is_due || !IS_GPU) && *REQUEST) atomic_xchg(STOP, 1);
    return *STOP;
}

bool is_stopped(PARAMETERS) {
    report(CONTEXT);
    uint polls = POLLS++, place = (uint)get_global_id(0) / 64 + 61 * (uint)get_global_id(1);
    return looks(CONTEXT, polls >= 16 && (polls - 16 + place) % 4096 == 0);
}

// Most groups make do with a cached word, which the fence of one that saw more refreshes.
bool starts_stopped(PARAMETERS) {
    if (!IS_GPU) return *(global uint *)record | *request;
    uint group = get_group_id(0) + get_num_groups(0) * (get_group_id(1) + get_num_groups(1) * get_group_id(2));
    if (group % 256 != 255) return *(global uint *)record;
    bool is_due = group % 8192 == 8191 || (group & (group + 1)) == 0;
    if (!looks(CONTEXT, is_due && item() == 0)) return false;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    return true;
}

// The bits of the whole group.
uint vote(PARAMETERS, uint bits) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item() == 0) *FLAG = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (bits) atomic_or(FLAG, bits);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    return *FLAG;
}

#if defined(IS_allows)
bool wanted(PARAMETERS, bool is_inside, uint site, uint object, ulong offset, ulong size) {
    return allows(CONTEXT, is_inside, site, object, offset, size);
}
#elif defined(IS_zeros)
global uchar *wanted(PARAMETERS) { return (global uchar *)record + ZEROS; }
#elif defined(IS_report)
void wanted(PARAMETERS) { report(CONTEXT); }
#elif defined(IS_is_stopped)
uint wanted(PARAMETERS) { return is_stopped(CONTEXT); }
#elif defined(IS_group_is_stopped)
uint wanted(PARAMETERS) { return vote(CONTEXT, is_stopped(CONTEXT)); }
#elif defined(IS_starts_stopped)
uint wanted(PARAMETERS) { return starts_stopped(CONTEXT); }
#elif defined(IS_group_starts_stopped)
uint wanted(PARAMETERS) {
    if (item() == 0) *FLAG = starts_stopped(CONTEXT);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *FLAG;
}
#elif defined(IS_any)
uint wanted(PARAMETERS, bool is_active) { return vote(CONTEXT, is_active); }
#elif defined(IS_meet)
void wanted(PARAMETERS, bool is_active, uint site) {
    bool is_split = vote(CONTEXT, is_active ? 1 : 2) == 3;
    allows(CONTEXT, !(is_split && is_active), site, 0, 0, 0);
}
#elif defined(IS_clear)
void wanted(PARAMETERS, local T *all, uint count) {
    // A GPU unrolls a loop that all work-items run equally often. PoCL 3.1 can crash after such a loop.
    if (IS_GPU) {
        for (uint first = 0; first < count; first += items())
            if (first + item() < count) all[first + item()] = 0;
    } else {
        for (uint at = item(); at < count; at += items()) all[at] = 0;
    }
}
#else
#error no such function
#endif
