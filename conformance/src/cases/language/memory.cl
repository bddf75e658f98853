#include "check.h"

typedef struct {
    char tag;
    float2 at;
    short marks[3];
} Point;

Point moved(Point point, float by) {
    point.at += by;
    point.marks[2]++;
    return point;
}

CASE(structs_are_copied_by_value) {
    Point a = {'a', (float2)(V(1), 2), {3, 4, 5}}, b = moved(a, 10), *at = &b;
    SAME_FLOAT(a.at.x + at->at.y, 13);
    SAME(a.marks[2] * 10 + b.marks[2], 56);
    SAME(moved(b, 0).marks[V(2)], 7);
}

CASE(a_compound_literal_can_read_the_struct_that_it_replaces) {
    Point a = {'a', (float2)(V(1), 2), {3, 4, 5}};
    a = (Point){.tag = a.marks[0], .marks = {a.tag}};
    SAME(a.tag + a.marks[0] + a.marks[1], 100);
}

CASE(structs_have_opencl_layout) {
    struct { char a; int b __attribute__((aligned(32))); } loose;
    Point point;
    SAME(sizeof point, 24);
    SAME((char *)point.marks - (char *)&point, 16);
    SAME(sizeof loose, 64);
    loose.b = V(7);
    SAME(((int *)&loose)[V(8)], 7);
}

CASE(packed_structs_have_no_padding) {
    struct __attribute__((packed)) { char a; int b; short c; } tight = {1, V(0x05040302), 6};
    SAME(sizeof tight, 7);
    SAME(((char *)&tight)[V(4)], 5);
    SAME(tight.b, 0x05040302);
#pragma pack(push, 2)
    struct { char a; long b; char c; } even = {1, V(-2L), 3};
#pragma pack(pop)
    SAME(sizeof even * 100 + sizeof(struct { char a; long b; }), 1216);
    SAME(even.b + ((char *)&even)[V(10)], 1);
}

CASE(unions_share_their_bytes) {
    union { float real; uint bits; uchar bytes[4]; struct { ushort low, high; }; } word = {V(1.0f)};
    SAME(word.bits, 0x3f800000);
    SAME(word.high, 0x3f80);
    word.bytes[3] = 0x40;
    SAME_FLOAT(word.real, 4);
    union { char small; long large; } second = {.large = V(0x1234567890)};
    SAME(second.large, 0x1234567890);
}

CASE(initialisers_fill_the_rest_with_zeros) {
    int grid[2][3] = {V(1), 2, 3, 4}, sparse[] = {[4] = V(5), 6, [1] = 2};
    SAME(grid[1][0] * 10 + grid[1][V(2)], 40);
    SAME(sizeof sparse / sizeof *sparse, 6);
    SAME(sparse[V(1)] * 100 + sparse[V(3)] * 10 + sparse[V(5)], 206);
    struct { int head; struct { int x, y; } tail[2]; } nested = {.tail[0].y = V(7), 8};
    SAME(nested.head + nested.tail[0].y * 10 + nested.tail[V(1)].x, 78);
    SAME(((int[]){7, 8, 9})[V(2)], 9);
}

constant int primes[] = {2, 3, 5, 7};
constant float4 evens = (float4)(2, 4, 3 * 2.0f, 8);
constant Point corners[2] = {{'x', (float2)(1, 2)}, {.marks = {[2] = 9}}};
constant char word[] = "queue";
constant float limits[] = {-INFINITY, FLT_MIN, 1.0f / 4};

int total(constant int *from, int count) {
    int sum = 0;
    while (count--) sum += *from++;
    return sum;
}

CASE(constant_memory_holds_its_initialisers) {
    constant short own[2] = {-1, -2};
    SAME(total(primes, V(4)), 17);
    LANES(SAME_FLOAT, float, 4, evens, 2, 4, 6, 8);
    SAME(corners[V(1)].marks[2] + corners[V(0)].tag, 129);
    SAME(word[V(1)], 'u');
    SAME(own[V(1)], -2);
    SAME_FLOAT(limits[V(0)], -INFINITY);
    SAME_FLOAT(limits[V(2)], 0.25f);
}

CASE(pointers_can_be_cast_and_compared) {
    int grid[2][4] __attribute__((aligned(16))) = {{1, 2, 3, 4}, {5, 6, 7, 8}};
    int (*row)[4] = grid + one, *none = 0;
    void *any_type = *row;
    int *first = any_type;
    SAME((*row)[2] + first[1], 13);
    LANES(SAME, int, 4, ((int4 *)grid)[one], 5, 6, 7, 8);
    SAME(((uchar *)first)[V(4)], 6);
    SAME(first > grid[0] && !none && first != NULL, 1);
    SAME((uintptr_t)(first + 1) - (uintptr_t)first, 4);
    volatile int4 watched = (int4)V(3);
    watched.y += 2;
    watched = watched * 2;
    SAME(watched.x + watched.y, 16);
}

#define EVERY_ATOMIC(prefix, word, unsigned_word)                                                  \
    *(word) = 10;                                                                                  \
    SAME(prefix##add(word, V(5)), 10);                                                             \
    SAME(prefix##sub(word, 20), 15);                                                               \
    SAME(prefix##inc(word), -5);                                                                   \
    SAME(prefix##dec(word), -4);                                                                   \
    SAME(prefix##max(word, 3), -5);                                                                \
    SAME(prefix##min(word, -2), 3);                                                                \
    SAME(prefix##min(unsigned_word, 12u), 0xfffffffe);                                             \
    SAME(prefix##and(word, 6), 12);                                                                \
    SAME(prefix##or(word, 9), 4);                                                                  \
    SAME(prefix##xor(word, 3), 13);                                                                \
    SAME(prefix##cmpxchg(word, 0, 1), 14);                                                         \
    SAME(prefix##cmpxchg(word, 14, 2), 14);                                                        \
    SAME(prefix##xchg(word, 7), 2);                                                                \
    SAME(*(word), 7)

#pragma OPENCL EXTENSION cl_khr_global_int32_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_global_int32_extended_atomics : enable

CASE(global_atomics_return_the_old_value) {
    volatile global int *word = SPARE;
    EVERY_ATOMIC(atomic_, word, (volatile global uint *)word);
    EVERY_ATOMIC(atom_, word, (volatile global uint *)word);
}

CASE(local_atomics_return_the_old_value) {
    local int word;
    local float real;
    EVERY_ATOMIC(atomic_, &word, (local uint *)&word);
    real = 1.5f;
    SAME_FLOAT(atomic_xchg(&real, V(2.5f)), 1.5f);
    SAME_FLOAT(real, 2.5f);
}
