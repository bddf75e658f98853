#include "check.h"

CASE(atomics_on_64_bits_work_where_their_macros_are_defined) {
    volatile global long *word = SPARE;
    local ulong shared;
    *word = shared = 1L << 40;
#ifdef cl_khr_int64_base_atomics
    SAME(atom_add(word, 1L << 33), 0x10000000000);
    SAME(atomic_sub(word, 1), 0x10200000000);
    SAME(atom_inc(word), 0x101ffffffff);
    SAME(atom_dec(word), 0x10200000000);
    SAME(atom_cmpxchg(word, 0x101ffffffff, -1), 0x101ffffffff);
    SAME(atom_xchg(word, 1L << 40), -1);
    SAME(atom_add(&shared, 0), 1L << 40);
#endif
#ifdef cl_khr_int64_extended_atomics
    SAME(atom_min(word, -(1L << 35)), 1L << 40);
    SAME(atom_max(word, 3L << 40), -(1L << 35));
    SAME(atom_and(word, 6L << 40), 3L << 40);
    SAME(atom_or(word, 1L << 40), 2L << 40);
    SAME(atom_xor(word, 2L << 40), 3L << 40);
    SAME(atom_max(&shared, 0), 1L << 40);
#endif
    SAME(*word, 1L << 40);
}

CASE(atomics_on_32_bits_need_no_pragma) {
    local int word;
    local float real;
    word = 1, real = 2;
    SAME(atom_add(&word, V(2)), 1);
    SAME(atom_max(&word, 7), 3);
    SAME_FLOAT(atom_xchg(&real, 3.0f), 2);
}
