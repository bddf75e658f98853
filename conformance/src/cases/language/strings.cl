#include "check.h"

// In a program of its own, because rusticl 22.3 crashes while it builds this.
CASE(a_string_initialises_a_private_array) {
    char text[] = "a\0" "b\x41";
    SAME(sizeof text, 5);
    SAME(text[V(3)], 'A');
}
