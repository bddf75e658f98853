// Ten kernels that do not commute, so that the result proves their order and their arguments.
// The includer says how to spell a kernel, so that this is both OpenCL C and CUDA C++.
#ifndef KERNEL
#define KERNEL kernel
#define GLOBAL global
#define INDEX get_global_id(0)
#endif

#define STEP(n)                                                                        \
    KERNEL void step##n(GLOBAL float *x, GLOBAL const float *word, unsigned addend) {  \
        size_t i = INDEX;                                                              \
        x[i] = ((unsigned)x[i] * (n + 2) + (unsigned)word[0] + addend) % 65521;        \
    }

STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7) STEP(8) STEP(9)
