#include "detail/first.h"
#include <once.h>
#define QUOTED(name) #name
#include QUOTED(value.h)
#ifdef LATER
#include "detail/later.h"
#else
#define FOURTH 0
#endif
#ifdef NEVER
#include "absent.h"
#endif

kernel void gather(global int *out) {
    vstore4((int4)(FIRST, second(), THIRD, FOURTH), 0, out);
}
