// CUB's algorithms behind one C signature, which `src/cub.rs` loads.
// With no scratch memory, a function only says how much it needs.

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#define EXPORT(name, In, Out, algorithm, ...)                                                 \
  extern "C" int name(void *scratch, size_t *bytes, const In *x, int len, Out *out, int outs, \
                      cudaStream_t stream) {                                                  \
    return cub::algorithm(scratch, *bytes, x, out, __VA_ARGS__, stream);                      \
  }

EXPORT(sum_f32, float, float, DeviceReduce::Sum, len)
EXPORT(prefix_sum_f32, float, float, DeviceScan::InclusiveSum, len)
EXPORT(prefix_sum_f64, double, double, DeviceScan::InclusiveSum, len)
EXPORT(prefix_sum_i32, int, int, DeviceScan::InclusiveSum, len)
EXPORT(histogram_f32, float, unsigned, DeviceHistogram::HistogramEven, outs + 1, 0.0f, (float)outs, len)
EXPORT(histogram_i32, int, unsigned, DeviceHistogram::HistogramEven, outs + 1, 0, outs, len)
