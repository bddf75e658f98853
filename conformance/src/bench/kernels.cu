// kernels.cl and matvec.cl, as a CUDA programmer would write them.
extern "C" __global__ void tick(float *count, const float *one, float *copy) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    copy[i] = count[i] += one[i];
}

extern "C" __global__ void triad(float4 *a, const float4 *b, const float4 *c) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    float4 x = b[i], y = c[i];
    a[i] = make_float4(x.x + 3.0f * y.x, x.y + 3.0f * y.y, x.z + 3.0f * y.z, x.w + 3.0f * y.w);
}

// `__half22float2`, whose header NVRTC finds only with a toolkit.
__device__ float2 widen(unsigned pair) {
    float2 x;
    asm("{ .reg .f16 low, high; mov.b32 {low, high}, %2; cvt.f32.f16 %0, low; cvt.f32.f16 %1, high; }"
        : "=f"(x.x), "=f"(x.y) : "r"(pair));
    return x;
}

__device__ void accumulate(float4 &sums, unsigned low, unsigned high, float4 x) {
    float2 a = widen(low), b = widen(high);
    sums.x += a.x * x.x, sums.y += a.y * x.y, sums.z += b.x * x.z, sums.w += b.y * x.w;
}

extern "C" __global__ void matvec(float *y, const uint4 *matrix, const float4 *x) {
    const unsigned COLUMNS = 4096, LANES = 32;
    size_t row = blockIdx.x * (size_t)(blockDim.x / LANES) + threadIdx.x / LANES;
    const uint4 *weights = matrix + row * (COLUMNS / 8);
    unsigned lane = threadIdx.x % LANES;
    float4 sums = make_float4(0, 0, 0, 0);
    for (unsigned i = lane; i < COLUMNS / 8; i += LANES) {
        uint4 eight = weights[i];
        accumulate(sums, eight.x, eight.y, x[2 * i]);
        accumulate(sums, eight.z, eight.w, x[2 * i + 1]);
    }
    float sum = sums.x + sums.y + sums.z + sums.w;
    for (unsigned distance = LANES / 2; distance; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
    if (lane == 0) y[row] = sum;
}

// For steps.cl, which follows.
#define KERNEL extern "C" __global__
#define GLOBAL
#define INDEX (blockIdx.x * (size_t)blockDim.x + threadIdx.x)
