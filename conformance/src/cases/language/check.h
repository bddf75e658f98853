// A CASE is a kernel for one work-item. It notes what it found beside the literal that is due, and
// the host compares the two. `notes[0]` counts the entries.

#define NOTE_WORDS 1024

// Global memory that a case may use: the word after the last entry.
#define SPARE ((global void *)(notes + NOTE_WORDS - 1))

enum { EXACT, CLOSE_FLOAT, CLOSE_DOUBLE };

__attribute__((noinline)) void note(global ulong *notes, int line, int kind, ulong found, ulong due) {
    global ulong *entry = notes + 1 + 4 * notes[0]++;
    if (notes[0] >= NOTE_WORDS / 4) return;
    entry[0] = line, entry[1] = kind, entry[2] = found, entry[3] = due;
}

#define CASE(name) kernel void name(global ulong *notes, int one)

// The same value, which no compiler can know.
#define V(value) ((value) * one)

#define SAME(found, due) note(notes, __LINE__, EXACT, (found), (due))
#define SAME_FLOAT(found, due) SAME(as_uint((float)(found)), as_uint((float)(due)))
#define CLOSE(found, due) note(notes, __LINE__, CLOSE_FLOAT, as_uint(found), as_uint((float)(due)))
#define CLOSE_64(found, due) note(notes, __LINE__, CLOSE_DOUBLE, as_ulong(found), as_ulong(due))

#define DUE_SAME long
#define DUE_SAME_FLOAT float
#define DUE_CLOSE float

// Applies one of the checks above to each lane.
#define LANES(check, type, width, found, ...)                                                      \
    do {                                                                                           \
        type found_[width];                                                                        \
        DUE_##check due_[width] = {__VA_ARGS__};                                                   \
        type##width vector_ = (found);                                                             \
        vstore##width(vector_, 0, found_);                                                         \
        for (int lane_ = 0; lane_ < width; lane_++) check(found_[lane_], due_[lane_]);             \
    } while (0)
