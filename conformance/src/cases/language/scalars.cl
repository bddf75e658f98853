#include "check.h"

CASE(shift_counts_are_masked) {
    SAME(1 << V(33), 2);
    SAME(256u >> V(36), 16);
    SAME(1L << V(33), 8589934592L);
    SAME(1L << V(65), 2);
    SAME(-16 >> V(-30), -4);
    SAME((uchar)V(1) << 9, 512);
    int x = V(3);
    x <<= V(34L);
    SAME(x, 12);
}

CASE(sizes_and_signs_are_the_same_on_every_host) {
    SAME((char)V(200), -56);
    SAME('\xff', -1);
    SAME(sizeof(long), 8);
    SAME(sizeof('a'), 4);
    SAME(sizeof(V(1) < 2), 4);
    SAME(V(LONG_MAX) / 2, 0x3fffffffffffffffL);
    SAME(V(0xffffffff) + 1, 0);
    SAME(V(4294967295) + 1, 4294967296);
    SAME(V(INT_MIN) < 0, 1);
}

CASE(operands_are_promoted_and_results_narrowed) {
    uchar byte = V(250);
    SAME(byte + byte, 500);
    SAME(~byte, -251);
    SAME(byte += 10, 4);
    SAME(V(-1) < 1u, 0);
    SAME(V(-1L) < 1u, 1);
    int whole = V(7);
    SAME(whole *= 1.5f, 10);
    bool flag = V(256);
    SAME(flag + flag, 2);
    SAME((bool)V(0.25f), 1);
    SAME_FLOAT(one ? 1 : 0.5f, 1.0f);
}

CASE(division_truncates_and_does_not_trap) {
    SAME(V(-7) / V(2), -3);
    SAME(V(-7) % V(2), -1);
    SAME(V(7u) / V(2u), 3);
    // These two have no specified value. The kernel must only go on.
    volatile int unspecified = V(7) / (one - 1);
    unspecified = V(INT_MIN) % -one;
    SAME(V(ULONG_MAX) % V(10), 5);
}

CASE(literals_have_their_c_values) {
    SAME_FLOAT(0x1.00000100000000001p0f, 0x1.000002p0f);
    SAME(017 + 0x1F + 10UL, 56);
    SAME('\n' + '\101' + '\\', 167);
    SAME_FLOAT(0x1.8p1f, 3.0f);
    SAME_FLOAT(.5e1f + 1.f, 6.0f);
    SAME(as_uint(FLT_MAX), 0x7f7fffff);
    SAME(as_uint(-INFINITY), 0xff800000);
    SAME(as_uint(M_PI_F), 0x40490fdb);
    SAME("what?"[V(4)], '?');
}

int next(int *counter) { return ++*counter; }
int digits(int a, int b, int c) { return a * 100 + b * 10 + c; }

CASE(side_effects_happen_once_and_in_order) {
    int n = V(0), cells[3] = {10, 20, 30}, *at = cells;
    SAME(digits(next(&n), next(&n), next(&n)), 123);
    SAME(next(&n) - next(&n), -1);
    SAME(*at++ += 5, 15);
    SAME((*at++)--, 20);
    SAME(at - cells, 2);
    SAME(digits(cells[0], cells[1], cells[2]), 1720);
    SAME(!one && next(&n), 0);
    SAME(one || next(&n), 1);
    SAME(sizeof(next(&n)), 4);
    SAME((n++, n), 6);
}

CASE(jumps_pass_over_declarations) {
    int trace = 0;
    for (int i = 0; i < V(5); i++) {
        switch (i) {
        case 0:
            continue;
        case 1:;
            int own = 1;
            trace = trace * 10 + own;
        case 2:
            trace = trace * 10 + 2;
            break;
        default:
            if (i == 4) goto done;
            trace = trace * 10 + 9;
        }
    }
    int skipped = 7;
    trace += skipped;
done:
    do trace++; while (!one);
    SAME(trace, 1230);
}

typedef struct class { int this, delete; } namespace;
int operator(namespace new) { return new.this - new.delete; }

CASE(cpp_keywords_and_gpu_names_are_plain_names) {
    namespace template = {V(9), 2};
    int and = 1, try = 2, threadIdx = 3, blockDim = 4, sqrtf = 5, dim3 = 6;
    SAME(operator(template), 7);
    SAME(and + try + threadIdx + blockDim + sqrtf + dim3, 21);
}

typedef int number;
typedef number pair[2], *cursor;
enum colour { RED, GREEN = 5, BLUE };

CASE(typedefs_enums_and_scopes_nest) {
    pair both = {V(BLUE), GREEN};
    cursor first = both;
    enum colour last = *first;
    SAME(last + both[1], 11);
    {
        long number = 4;
        SAME((number) - 1, 3);
        SAME(sizeof(number), 8);
    }
    SAME((number) - 1, -1);
    const int length = 2 * BLUE;
    char sized[length + 1];
    SAME(sizeof sized, 13);
}

CASE(a_literal_without_suffix_works_on_every_device) {
    CLOSE((float)(V(3.0f) * 0.5 + 1e-1), 1.6f);
}
