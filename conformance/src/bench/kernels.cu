// kernels.cl as a CUDA programmer would write it.
extern "C" __global__ void tick(float *count, const float *one, float *copy) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    copy[i] = count[i] += one[i];
}

extern "C" __global__ void triad(float4 *a, const float4 *b, const float4 *c) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    float4 x = b[i], y = c[i];
    a[i] = make_float4(x.x + 3.0f * y.x, x.y + 3.0f * y.y, x.z + 3.0f * y.z, x.w + 3.0f * y.w);
}
