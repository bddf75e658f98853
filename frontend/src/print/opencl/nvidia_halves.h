// Conversions of `half` that need no address, and so are sure to stay in registers.
float pq_from_half(ushort bits) {
    float x;
    __asm__("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}
ushort pq_to_half(float x) {
    ushort bits;
    __asm__("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}
#define PQ_FOR_VECTORS(f, R, T) \
    R##2 f##2(T##2 x) { return (R##2)(f(x.lo), f(x.hi)); } \
    R##3 f##3(T##3 x) { return (R##3)(f##2(x.xy), f(x.z)); } \
    R##4 f##4(T##4 x) { return (R##4)(f##2(x.lo), f##2(x.hi)); } \
    R##8 f##8(T##8 x) { return (R##8)(f##4(x.lo), f##4(x.hi)); } \
    R##16 f##16(T##16 x) { return (R##16)(f##8(x.lo), f##8(x.hi)); }
PQ_FOR_VECTORS(pq_from_half, float, ushort)
PQ_FOR_VECTORS(pq_to_half, ushort, float)
