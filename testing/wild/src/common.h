typedef struct { short tag; int row[3]; int4 lanes; } Record;
typedef struct { char tag; global int *to; int *own; local int *near[2]; } Holder;
typedef struct __attribute__((packed)) { char tag; int4 lanes; int row[2]; } Tight;
typedef union { int words[2]; long both; uchar bytes[8]; } Mix;

constant int steps[5] = {0, 1, 2, 3, 4};

global int *further(global int *from, long by) { return from + by; }
int *own_further(int *from, int by) { return from + by; }
int poke(Holder *holder, int at) { return holder->to[at] = holder->own[at]; }
int forgetful(int n) { if (n & 1) return n; }
void meet(int count) { for (int turn = 0; turn < (count & 3); turn++) barrier(CLK_LOCAL_MEM_FENCE); }

// Each buffer has 64 elements.
#define KERNEL(name) \
    kernel void name(global int *a, global const int *in, constant int *table, local int *scratch, int n, long far)

#define VARIABLES \
    local int tile[16]; \
    local Record shared; \
    int id = get_global_id(0), x = 1, y = n, unset, row[8], grid[2][4] = {{0}}; \
    int4 lanes = id; \
    Record record = {0}; \
    Mix mix; \
    global int *g = a; \
    local int *l = tile; \
    int *own = row; \
    Holder holders[2] = {{1, a, row, {tile, scratch}}, {2, a + 1, &x, {scratch, tile}}}, *holder = holders;
