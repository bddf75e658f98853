#include "check.h"

#define OVERLOADED __attribute__((overloadable))
typedef float triple __attribute__((ext_vector_type(3)));
typedef struct { char tag; struct { short low, high; } parts[3]; } Nested;
_Static_assert(sizeof(triple) == 16, "three lanes take four slots");

OVERLOADED int kind(int x) { return 1; }
OVERLOADED int kind(float x) { return 2; }
int OVERLOADED kind(uint2 x);
OVERLOADED int kind(const global void *p) { return 4; }
OVERLOADED int kind(local int *p) { return 5; }
int OVERLOADED kind(uint2 x) { return 3; }
OVERLOADED int max(Nested a, Nested b) { return max(a.tag, b.tag); }

static const int LENGTH = 3, ODD[LENGTH] = {1, 3, 5};

enum wide { SMALL = 1, LARGE = 1UL << 40, NEXT };
enum mixed { BELOW = -1, ABOVE = 0x80000000 };

#define HAS(name) __has_include(name)
#if HAS("check.h") && !__has_include(<no/INT_MAX.h>) && __has_builtin(__builtin_expect) && \
    !__has_builtin(__builtin_nothing) && __has_attribute(__packed__) && !__has_attribute(mode)
#define ANSWERED 1
#endif

CASE(clangs_extensions_mean_what_they_do_there) {
    local int shared;
    SAME(kind((char)one) + 10 * kind(V(1.0f)) + 100 * kind((uint2)one), 321);
    SAME(kind(notes) + 10 * kind(&shared), 54);
    Nested a = {3}, b = {V(7)};
    SAME(max(a, b) + max(one, 2), 9);

    __typeof__(notes[0]) word = -one;
    __typeof__(one++ + 1.0f) real = 1.5f;
    SAME(word >> 63, one);
    SAME_FLOAT(real, 1.5f);
    SAME(NEXT * one, 0x10000000001);
    SAME(sizeof SMALL + 10 * sizeof LARGE + 100 * sizeof(enum mixed), 884);
    SAME(ABOVE > BELOW && ANSWERED, 1);
    SAME(ODD[one] + (__OPENCL_C_VERSION__ >= CL_VERSION_2_0), 3);

    #define SQUARE(x) ({ const __typeof__(x) kept = (x), both[2] = {kept, kept}; both[0] * both[one]; })
    int next = 2;
    SAME(SQUARE(next++) + SQUARE(next++) + (one ? 0 : SQUARE(next++)), 13);
    SAME(({ barrier(CLK_LOCAL_MEM_FENCE); next; }), 4);

    int4 colour = (int4)(1, 2, 3, 4) * one;
    colour.ar = colour.gb;
    LANES(SAME, int, 4, colour.bgra, 3, 2, 3, 2);
    SAME(__builtin_expect(V(5), one++) + one, 7);
    SAME(__builtin_offsetof(Nested, parts[2].high), 12);
    SAME(__builtin_types_compatible_p(triple, float3), 1);
}

CASE(bits_are_counted_and_bytes_multiplied) {
    LANES(SAME, char, 4, ctz((char4)(0, 1, -128, 12) * (char)one), 8, 0, 7, 2);
    SAME(ctz(V(LONG_MIN)) + 100 * ctz(V(0u)), 3263);
    SAME(__builtin_clzl(one) + 100 * __builtin_ctz(V(40)) + 1000 * __builtin_popcount(-one), 32363);
    SAME(__builtin_bswap64(V(0x0102030405060708)), 0x0807060504030201);
    SAME(__builtin_bswap16(V(0xa1b2)), 0xb2a1);
    SAME(__builtin_bitreverse32(V(0x80000006)), 0x60000001);
    SAME(__builtin_rotateright8(0x13, one), 0x89);

    uchar4 u = (uchar4)(255, 2, 3, 200) * (uchar)one;
    char4 s = as_char4(u);
    SAME(dot(u, u), 105038);
    SAME(dot(s, s), 3150);
    SAME(dot(u, s) + dot(s, u), -22884);
    SAME(dot_acc_sat(u, u, UINT_MAX - 5), UINT_MAX);
    SAME(dot_4x8packed_su_int(V(0x02ffu), 0x80ffu), 1);
    SAME(dot_acc_sat_4x8packed_us_int(V(0xffu), 0xffu, INT_MIN + 9), INT_MIN);
    SAME(dot_acc_sat_4x8packed_ss_int(as_uint(s), as_uint(s), -150), 3000);
}
