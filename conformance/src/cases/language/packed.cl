#include "check.h"

typedef struct __attribute__((packed)) { char skew; int4 lanes; int word; } Tight;

// Apart from its caller, so that the compiler cannot see where the struct lies.
__attribute__((noinline)) void reverse(Tight *plain, volatile Tight *watched, int4 value) {
    plain->lanes.wzyx = value;
    watched->word = watched->lanes.y;
    watched->lanes += watched->word;
}

CASE(a_misaligned_member_takes_swizzles_and_volatile_accesses) {
    union { int4 aligned; Tight tight; } both;
    both.tight.skew = 9;
    reverse(&both.tight, &both.tight, V((int4)(1, 2, 3, 4)));
    LANES(SAME, int, 4, both.tight.lanes, 7, 6, 5, 4);
    SAME(both.tight.skew * 10 + both.tight.word, 93);
}
