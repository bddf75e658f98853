// The scalar steps of conjugate gradients, each for one work-item. They run on the device so that
// an iteration needs nothing from the host. Once the solver has stopped, further iterations leave
// the solution as it is, so the host may run a few too many.

#ifndef T
#define T float
#endif

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// The places in `scalars` and `progress`, and the states, as in scalars.rs.
enum { PQ, RZ, RR, OLD_RZ, GOAL, ALPHA, MINUS_ALPHA, BETA };
enum { STATE, ITERATIONS };
enum { RUNNING, CONVERGED, BROKE_DOWN };

kernel void choose_step(global T *scalars, global uint *progress) {
    if (progress[STATE] == RUNNING && !(scalars[PQ] > 0))
        progress[STATE] = BROKE_DOWN;
    T alpha = progress[STATE] == RUNNING ? scalars[RZ] / scalars[PQ] : 0;
    scalars[ALPHA] = alpha;
    scalars[MINUS_ALPHA] = -alpha;
    scalars[OLD_RZ] = scalars[RZ];
}

kernel void choose_direction(global T *scalars, global uint *progress) {
    if (progress[STATE] == RUNNING) {
        progress[ITERATIONS] += 1;
        if (scalars[RR] <= scalars[GOAL])
            progress[STATE] = CONVERGED;
    }
    scalars[BETA] = progress[STATE] == RUNNING ? scalars[RZ] / scalars[OLD_RZ] : 0;
}
