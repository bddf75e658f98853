// The kernels of `examples/llm/src/kernels.cl` in CUDA C++, for bf16 weights and with no checks. They have the
// same grids and do the same arithmetic. The position is in device memory, so that one graph serves every token.

#pragma once

#include <cstdint>

constexpr unsigned GROUP = 256, WARP = 32, WARPS = GROUP / WARP, KEY_BLOCK = 32;
constexpr unsigned QUERY_SIZE = HEADS * HEAD_SIZE, KV_SIZE = KV_HEADS * HEAD_SIZE, HALF = HEAD_SIZE / 2;
constexpr float EPSILON = 1e-5f;

#define KERNEL extern "C" __global__ void __launch_bounds__(GROUP, 1)

// With EARLY_START a kernel may start before the last one's stores have landed. So only weights are `__restrict__`,
// which lets a load move above this.
__device__ inline void await_predecessor() {
#if EARLY_START
  cudaGridDependencySynchronize();
#endif
}

// Eight weights.
using Pack = uint4;

struct alignas(16) Float8 {
  float lane[8];
};

__device__ inline Float8 unpack(Pack pack) {
  const unsigned words[] = {pack.x, pack.y, pack.z, pack.w};
  Float8 weights;
#pragma unroll
  for (int i = 0; i < 8; i++) weights.lane[i] = __uint_as_float(i % 2 ? words[i / 2] & 0xffff0000 : words[i / 2] << 16);
  return weights;
}

__device__ inline float total(const Float8& sums) {
  const float* s = sums.lane;
  float sum = ((s[0] + s[4]) + (s[1] + s[5])) + ((s[2] + s[6]) + (s[3] + s[7]));
#pragma unroll
  for (unsigned distance = WARP / 2; distance; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
  return sum;
}

template <class T> __device__ T block_max(T x) {
  __shared__ T of_warp[WARPS];
#pragma unroll
  for (unsigned distance = WARP / 2; distance; distance /= 2) x = max(x, __shfl_xor_sync(~0u, x, distance));
  if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = x;
  __syncthreads();
#pragma unroll
  for (unsigned warp = 0; warp < WARPS; warp++) x = max(x, of_warp[warp]);
  return x;
}

__device__ inline unsigned task() { return blockIdx.x * WARPS + threadIdx.x / WARP; }
__device__ inline unsigned lane() { return threadIdx.x % WARP; }
__device__ inline unsigned pack_index(unsigned first, unsigned packs) { return min(first + lane(), packs - 1); }

__device__ inline Float8 input_at(const Float8* input, unsigned first, unsigned packs) {
  Float8 own = input[pack_index(first, packs)];
  return first + lane() < packs ? own : Float8{};
}

__device__ inline float2 normed_products(const Pack* a, const Pack* b, const Pack* gain, const Float8* x) {
  Float8 sums_a{}, sums_b{}, squares{};
#pragma unroll 4
  for (unsigned first = 0; first < HIDDEN / 8; first += WARP) {
    unsigned at = pack_index(first, HIDDEN / 8);
    Float8 of_a = unpack(a[at]), of_b = unpack(b[at]);
    Float8 plain = input_at(x, first, HIDDEN / 8), gains = unpack(gain[at]);
#pragma unroll
    for (int i = 0; i < 8; i++) {
      float gained = plain.lane[i] * gains.lane[i];
      squares.lane[i] += plain.lane[i] * plain.lane[i];
      sums_a.lane[i] += gained * of_a.lane[i];
      sums_b.lane[i] += gained * of_b.lane[i];
    }
  }
  float factor = rsqrtf(total(squares) / HIDDEN + EPSILON);
  return {total(sums_a) * factor, total(sums_b) * factor};
}

template <unsigned PACKS> __device__ void add_product(float* x, const Pack* matrix, const Float8* input) {
  unsigned row = task();
  if (row >= HIDDEN) return;
  float before = x[row];
  Float8 sums{lane() == 0 ? before : 0};
#pragma unroll 8
  for (unsigned first = 0; first < PACKS; first += WARP) {
    Float8 weights = unpack(matrix[size_t(row) * PACKS + pack_index(first, PACKS)]);
    Float8 own = input_at(input, first, PACKS);
#pragma unroll
    for (int i = 0; i < 8; i++) sums.lane[i] += weights.lane[i] * own.lane[i];
  }
  float after = total(sums);
  if (lane() == 0) x[row] = after;
}

__device__ inline size_t key_quad(size_t position, unsigned quad) {
  return (position / KEY_BLOCK * (KV_SIZE / 4) + quad) * KEY_BLOCK + position % KEY_BLOCK;
}

__device__ inline size_t key_index(size_t position, unsigned row) { return 4 * key_quad(position, row / 4) + row % 4; }

KERNEL embed(Float8* x, const Pack* __restrict__ table, const unsigned* tokens, const unsigned* position) {
  await_predecessor();
  unsigned at = blockIdx.x * GROUP + threadIdx.x;
  if (at < HIDDEN / 8) x[at] = unpack(table[size_t(tokens[*position]) * (HIDDEN / 8) + at]);
}

KERNEL project_qkv(float* queries, float* keys, float* values, const Pack* __restrict__ matrix,
                   const Pack* __restrict__ gain, const Float8* x, const float2* rotations,
                   const unsigned* position_at) {
  await_predecessor();
  unsigned head = task() / HALF, pair = task() % HALF, position = *position_at;
  if (head >= HEADS + 2 * KV_HEADS) return;
  unsigned row = head * HEAD_SIZE + pair;
  const Pack* low = matrix + size_t(row) * (HIDDEN / 8);
  float2 turn = rotations[position * HALF + pair];
  float2 plain = normed_products(low, low + HALF * (HIDDEN / 8), gain, x);
  float2 turned = {plain.x * turn.x - plain.y * turn.y, plain.y * turn.x + plain.x * turn.y};
  if (lane() != 0) return;
  if (head < HEADS) {
    queries[row] = turned.x;
    queries[row + HALF] = turned.y;
  } else if (head < HEADS + KV_HEADS) {
    row -= QUERY_SIZE;
    keys[key_index(position, row)] = turned.x;
    keys[key_index(position, row + HALF)] = turned.y;
  } else {
    row -= QUERY_SIZE + KV_SIZE;
    values[size_t(position) * KV_SIZE + row] = plain.x;
    values[size_t(position) * KV_SIZE + row + HALF] = plain.y;
  }
}

KERNEL attend(float* mixed, float* all_scores, const float4* queries, const float4* keys, const float4* values,
              const unsigned* last) {
  await_predecessor();
  constexpr unsigned QUADS = HEAD_SIZE / 4, SLICES = GROUP / QUADS, AHEAD = 8;
  __shared__ float4 sums[GROUP];
  __shared__ float totals[GROUP];
  unsigned item = threadIdx.x, head = blockIdx.x, kv_head = head / (HEADS / KV_HEADS), length = *last + 1;
  float* scores = all_scores + size_t(head) * length;

  float most = -INFINITY;
  for (unsigned position = item; position < length; position += GROUP) {
    const float4* key = keys + key_quad(position, kv_head * QUADS);
    float4 lanes{};
#pragma unroll
    for (unsigned quad = 0; quad < QUADS; quad++) {
      float4 q = queries[head * QUADS + quad], k = key[quad * KEY_BLOCK];
      lanes.x += q.x * k.x, lanes.y += q.y * k.y, lanes.z += q.z * k.z, lanes.w += q.w * k.w;
    }
    float score = ((lanes.x + lanes.y) + (lanes.z + lanes.w)) * rsqrtf(HEAD_SIZE);
    scores[position] = score;
    most = fmaxf(most, score);
  }
  most = block_max(most);

  float4 sum{};
  float weights = 0;
  for (unsigned first = item / QUADS; first < length; first += AHEAD * SLICES) {
#pragma unroll
    for (unsigned ahead = 0; ahead < AHEAD; ahead++) {
      unsigned wanted = first + ahead * SLICES, position = min(wanted, length - 1);
      float score = scores[position], weight = expf(wanted < length ? score - most : -INFINITY);
      float4 value = values[size_t(position) * (KV_SIZE / 4) + kv_head * QUADS + item % QUADS];
      sum.x += weight * value.x, sum.y += weight * value.y, sum.z += weight * value.z, sum.w += weight * value.w;
      weights += weight;
    }
  }
  sums[item] = sum;
  totals[item] = weights;
  __syncthreads();

  if (item >= HEAD_SIZE) return;
  float own = 0, whole = 0;
  for (unsigned slice = 0; slice < SLICES; slice++) {
    own += reinterpret_cast<float*>(sums)[slice * HEAD_SIZE + item];
    whole += totals[slice * QUADS];
  }
  mixed[head * HEAD_SIZE + item] = own / whole;
}

KERNEL add_attention(float* x, const Pack* __restrict__ matrix, const Float8* mixed) {
  await_predecessor();
  add_product<QUERY_SIZE / 8>(x, matrix, mixed);
}

KERNEL expand(float* expanded, const Pack* __restrict__ gate, const Pack* __restrict__ up,
              const Pack* __restrict__ gain, const Float8* x) {
  await_predecessor();
  size_t row = task();
  if (row >= INTERMEDIATE) return;
  float2 both = normed_products(gate + row * (HIDDEN / 8), up + row * (HIDDEN / 8), gain, x);
  if (lane() == 0) expanded[row] = both.x / (1 + expf(-both.x)) * both.y;
}

KERNEL add_expanded(float* x, const Pack* __restrict__ matrix, const Float8* expanded) {
  await_predecessor();
  add_product<INTERMEDIATE / 8>(x, matrix, expanded);
}

KERNEL score_tokens(float* logits, const Pack* __restrict__ matrix, const Pack* __restrict__ gain, const Float8* x) {
  await_predecessor();
  size_t row = 2 * size_t(task()), next = min(row + 1, size_t(VOCABULARY) - 1);
  if (row >= VOCABULARY) return;
  float2 both = normed_products(matrix + row * (HIDDEN / 8), matrix + next * (HIDDEN / 8), gain, x);
  if (lane() == 0) logits[row] = both.x, logits[next] = both.y;
}

__device__ inline uint64_t rank(float logit, unsigned token) {
  unsigned bits = __float_as_uint(logit), order = bits >> 31 ? ~bits : bits | 0x80000000;
  return uint64_t(isfinite(logit) ? order : ~0u) << 32 | ~token;
}

KERNEL shortlist(uint64_t* ranks, const float* logits) {
  await_predecessor();
  uint64_t best = 0;
  for (unsigned token = blockIdx.x * GROUP + threadIdx.x; token < VOCABULARY; token += GROUP * GROUP)
    best = max(best, rank(logits[token], token));
  best = block_max(best);
  if (threadIdx.x == 0) ranks[blockIdx.x] = best;
}

KERNEL choose(unsigned* tokens, uint2* choice, const uint64_t* ranks, unsigned* position) {
  await_predecessor();
  uint64_t best = block_max(ranks[threadIdx.x]);
  if (threadIdx.x != 0) return;
  tokens[++*position] = ~unsigned(best);
  *choice = {~unsigned(best), best >> 32 != ~0u};
}
