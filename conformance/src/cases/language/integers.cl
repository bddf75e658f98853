#include "check.h"

typedef enum { NORTH, EAST, SOUTH, WEST } Way;
enum Slope { DOWN = -1, LEVEL, UP };

CASE(an_enum_is_unsigned_unless_an_enumerator_is_negative) {
    Way way = V(NORTH);
    enum Slope slope = V(LEVEL);
    SAME((way - 1) % 4, WEST);
    SAME(way > -1, 0);
    SAME((Way)V(-1), 0xffffffff);
    SAME((slope - 1) % 4, -1);
    SAME(NORTH - V(1), -1);
    enum Side { LEFT, RIGHT };
    struct { enum Side side; } turn = {V(LEFT)};
    SAME_FLOAT(turn.side - 1, 0x1p32f);
}

CASE(signed_lanes_wrap) {
    int4 most = V(INT_MAX), least = V(INT_MIN);
    SAME((most + 1 > most).x, 0);
    SAME((least - 1 < least).y, 0);
    SAME((most * 2 / 2).z, -1);
    SAME((-least < 0).w, -1);
    SAME(convert_long4(most + 1).x, INT_MIN);
    long2 wide = V(LONG_MAX), before = wide++;
    SAME((wide > before).x, 0);
    ushort2 narrow = (ushort)V(USHRT_MAX);
    SAME((narrow * narrow).y, 1);
}

CASE(an_integer_has_no_negative_zero) {
    float x = V(-0.5f);
    SAME_FLOAT((int)x, 0);
    SAME_FLOAT((long)x, 0);
    SAME_FLOAT((char)x, 0);
    SAME_FLOAT(0.0f - V(0), 0);
    LANES(SAME_FLOAT, float, 2, convert_float2(convert_int2((float2)(x, x / 2))), 0, 0);
}

CASE(true_sets_every_bit_only_when_it_is_converted_to_a_vector) {
    bool yes = V(true);
    int2 assigned = yes, zeros = V(0);
    LANES(SAME, int, 2, assigned, -1, -1);
    LANES(SAME, int, 2, (int2)yes, -1, -1);
    LANES(SAME, int, 2, add_sat(zeros, yes), -1, -1);
    LANES(SAME, int, 2, (int2)(yes), 1, 1);
    LANES(SAME, int, 2, zeros + yes, 1, 1);
    LANES(SAME_FLOAT, float, 2, (float2)(yes), 1, 1);
}

CASE(size_t_is_as_wide_as_a_pointer) {
    // An array's length is worked out before the driver sees it, as is the layout of an argument.
    typedef struct { char tag; global int *pointer; size_t count; ptrdiff_t step; } Span;
    char bytes[sizeof(Span) == 4 * sizeof(size_t) ? sizeof(size_t) : -1];
    SAME(sizeof bytes, sizeof(global void *));
    SAME(sizeof(get_global_id(0)), sizeof bytes);
    SAME(sizeof(sizeof 0), __SIZEOF_SIZE_T__);
    SAME(sizeof(intptr_t), __SIZEOF_POINTER__);
    SAME(get_global_id(0) - 1, (size_t)-1);
    SAME((ulong)(global char *)V((uintptr_t)-1), (size_t)-1);
    SAME(max(notes - (notes + V(3)), (ptrdiff_t)-5), -3);
    SAME(min(get_global_size(0), (size_t)2), 1);
}
