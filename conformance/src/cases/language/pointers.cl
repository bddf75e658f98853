#include "check.h"

typedef struct { const int *data; int len; } View;
typedef struct { int count; float2 pair; } Tally;

int sum(const int *values, int len) {
    int total = 0;
    for (const int *at = values; at != values + len; at++) total += *at;
    return total;
}

void copy(int *to, const int *from, int len) { while (len--) *to++ = *from++; }
int *last(int *values, int len) { return len > 0 ? &values[len - 1] : 0; }
int last_or(int *values, int len, int otherwise) { return last(values, len) ? *last(values, len) : otherwise; }
int next(const int **cursor) { return *(*cursor)++; }
int total(View view) { return sum(view.data, view.len); }
void count(Tally *tally) { atomic_inc(&tally->count), tally->pair.y = fract(2.5f, (float *)&tally->pair); }
int second(const void *values) { return vload2(0, (const int *)values).y; }
int either(const int *given, const int *otherwise) { return *(given ? given : otherwise); }

CASE(a_function_takes_pointers_into_any_memory) {
    local int shared[2];
    global int *spare = SPARE;
    int own[2] = {V(3), 4};
    copy(shared, own, 2);
    copy(spare, shared, 2);
    shared[0] = 10, spare[1] = 20;
    SAME(sum(own, 2), 7);
    SAME(sum(shared, 2), 14);
    SAME(sum(spare, 2), 23);
    *last(spare, V(2)) += 1;
    SAME(last_or(spare, V(2), 0) + last_or(shared, V(0), 100) + last_or(own, one, 0), 124);
    SAME(second(spare) + second(shared), 25);
    SAME(either(0, spare), 3);
    SAME(*(global int *)last(spare, 1), 3);

    local Tally tally;
    tally.count = V(5);
    count(&tally);
    SAME(tally.count, 6);
    LANES(SAME_FLOAT, float, 2, tally.pair, 2, 0.5f);
}

CASE(variables_and_members_hold_generic_pointers) {
    local int shared[2];
    global int *spare = SPARE;
    shared[0] = V(1), shared[1] = 2, spare[0] = 30, spare[1] = 40;
    const int *cursor = spare, *rows[] = {shared + 1, 0, shared};
    SAME(next(&cursor), 30);
    SAME(next(&cursor), 40);
    SAME(cursor - spare, 2);
    rows[1] = rows[V(2)];
    SAME(*rows[0] * 10 + *rows[one], 21);
    View view = {spare, 2};
    SAME(total(view), 70);
}
