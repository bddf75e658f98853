// `llm --random`, written by hand for CUDA: a token is one replay of one graph. It has the same weights, reads
// each token back while the next is on its way, and prints the same lines. `compare.py` gives the shape's macros,
// and EARLY_START, with which the graph has programmatic edges as polyqueue's do. That needs `sm_90`.
//
//   graph PROMPT TOKENS

#include <cuda_bf16.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "kernels.cuh"

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "error: %s\n", cudaGetErrorString(status));
  exit(1);
}

static unsigned blocks(size_t count, unsigned in_each) { return (count + in_each - 1) / in_each; }

template <class T> static T* allocate(size_t count) {
  T* memory;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return memory;
}

template <class T> static T* upload(const std::vector<T>& data) {
  T* memory = allocate<T>(data.size());
  check(cudaMemcpy(memory, data.data(), data.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

// The weights of `examples/llm/src/random.rs`.

__host__ __device__ static unsigned mix(unsigned bits) {
  bits = (bits ^ bits >> 16) * 0x85ebca6b;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35;
  return bits ^ bits >> 16;
}

__global__ static void randomise(__nv_bfloat16* weights, size_t count, unsigned seed, float mean, float reach) {
  size_t index = size_t(blockIdx.x) * GROUP + threadIdx.x;
  if (index < count) weights[index] = mean + __fmul_rn(reach, (mix(seed + index) >> 8) / float(1 << 23) - 1);
}

static Pack* fill(Pack* to, const std::string& name, size_t count, float mean, float reach) {
  unsigned seed = 0;
  for (unsigned char byte : name + ".weight") seed = mix(seed ^ byte);
  randomise<<<blocks(count, GROUP), GROUP>>>(reinterpret_cast<__nv_bfloat16*>(to), count, seed, mean, reach);
  return to;
}

static Pack* matrix(const std::string& name, size_t rows, size_t columns, Pack* to = nullptr) {
  return fill(to ? to : allocate<Pack>(rows * columns / 8), name, rows * columns, 0, sqrtf(3.0f / columns));
}

static Pack* gain(const std::string& name) { return fill(allocate<Pack>(HIDDEN / 8), name, HIDDEN, 1.5f, 0.5f); }

struct Layer {
  Pack *attention_gain, *qkv, *output, *mlp_gain, *gate, *up, *down;
  float *keys, *values;

  Layer(const std::string& name, size_t positions) {
    attention_gain = gain(name + "input_layernorm");
    qkv = allocate<Pack>((QUERY_SIZE + 2 * KV_SIZE) * HIDDEN / 8);
    matrix(name + "self_attn.q_proj", QUERY_SIZE, HIDDEN, qkv);
    matrix(name + "self_attn.k_proj", KV_SIZE, HIDDEN, qkv + QUERY_SIZE * HIDDEN / 8);
    matrix(name + "self_attn.v_proj", KV_SIZE, HIDDEN, qkv + (QUERY_SIZE + KV_SIZE) * HIDDEN / 8);
    output = matrix(name + "self_attn.o_proj", HIDDEN, QUERY_SIZE);
    mlp_gain = gain(name + "post_attention_layernorm");
    gate = matrix(name + "mlp.gate_proj", INTERMEDIATE, HIDDEN);
    up = matrix(name + "mlp.up_proj", INTERMEDIATE, HIDDEN);
    down = matrix(name + "mlp.down_proj", HIDDEN, INTERMEDIATE);
    keys = allocate<float>(size_t(blocks(positions, KEY_BLOCK)) * KEY_BLOCK * KV_SIZE);
    values = allocate<float>(positions * KV_SIZE);
  }
};

static std::vector<float2> rope_table(size_t positions) {
  std::vector<float2> table;
  for (size_t position = 0; position < positions; position++) {
    for (unsigned pair = 0; pair < HALF; pair++) {
      float angle = position * (1 / powf(10000, float(2 * pair) / HEAD_SIZE));
      table.push_back({cosf(angle), sinf(angle)});
    }
  }
  return table;
}

static Float8* eights(float* floats) { return reinterpret_cast<Float8*>(floats); }
static float4* quads(float* floats) { return reinterpret_cast<float4*>(floats); }

template <class Kernel, class... Arguments>
static void launch(Kernel kernel, unsigned groups, cudaStream_t stream, Arguments... arguments) {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{groups, GROUP, 0, stream, &early, EARLY_START};
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

struct Decoder {
  Pack* embeddings = matrix("model.embed_tokens", VOCABULARY, HIDDEN);
  Pack* final_gain = gain("model.norm");
  std::vector<Layer> layers;
  float *x = allocate<float>(HIDDEN), *queries = allocate<float>(QUERY_SIZE), *mixed = allocate<float>(QUERY_SIZE);
  float *expanded = allocate<float>(INTERMEDIATE), *logits = allocate<float>(VOCABULARY), *scores;
  uint64_t* ranks = allocate<uint64_t>(GROUP);
  uint2* choice = allocate<uint2>(1);
  unsigned *position = allocate<unsigned>(1), *tokens;
  float2* rotations;

  explicit Decoder(const std::vector<unsigned>& sequence) {
    for (int layer = 0; layer < LAYERS; layer++)
      layers.emplace_back("model.layers." + std::to_string(layer) + ".", sequence.size());
    scores = allocate<float>(HEADS * sequence.size());
    tokens = upload(sequence);
    rotations = upload(rope_table(sequence.size()));
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
  }

  void advance(cudaStream_t stream) const {
    launch(embed, blocks(HIDDEN / 8, GROUP), stream, eights(x), embeddings, tokens, position);
    for (const Layer& layer : layers) {
      launch(project_qkv, blocks(QUERY_SIZE / 2 + KV_SIZE, WARPS), stream, queries, layer.keys, layer.values,
             layer.qkv, layer.attention_gain, eights(x), rotations, position);
      launch(attend, HEADS, stream, mixed, scores, quads(queries), quads(layer.keys), quads(layer.values), position);
      launch(add_attention, blocks(HIDDEN, WARPS), stream, x, layer.output, eights(mixed));
      launch(expand, blocks(INTERMEDIATE, WARPS), stream, expanded, layer.gate, layer.up, layer.mlp_gain, eights(x));
      launch(add_expanded, blocks(HIDDEN, WARPS), stream, x, layer.down, eights(expanded));
    }
  }

  cudaGraphExec_t graph_of_a_token(cudaStream_t stream) const {
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    advance(stream);
    launch(score_tokens, blocks(VOCABULARY, 2 * WARPS), stream, logits, embeddings, final_gain, eights(x));
    launch(shortlist, GROUP, stream, ranks, logits);
    launch(choose, 1, stream, tokens, choice, ranks, position);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&executable, graph));
    check(cudaGraphUpload(executable, stream));
    return executable;
  }
};

static void describe_device() {
  cudaDeviceProp device;
  int kilohertz;
  check(cudaGetDeviceProperties(&device, 0));
  check(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, 0));
  fprintf(stderr, "device: %s, %.0f GB/s\n", device.name, 2e-6 * kilohertz * device.memoryBusWidth / 8);
}

int main(int count, char** arguments) {
  if (count != 3 || !*arguments[1] || atoi(arguments[2]) < 2) {
    fprintf(stderr, "usage: graph PROMPT TOKENS, with a prompt that is not empty and at least 2 tokens\n");
    return 2;
  }
  describe_device();
  std::vector<unsigned> sequence;
  for (unsigned char byte : std::string(arguments[1])) sequence.push_back(byte);
  const unsigned prompt = sequence.size(), wanted = atoi(arguments[2]);
  sequence.resize(prompt + wanted);

  const Decoder decoder(sequence);
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  cudaGraphExec_t graph = decoder.graph_of_a_token(stream);
  for (unsigned position = 0; position < prompt; position++) {
    check(cudaMemcpyAsync(decoder.position, &position, sizeof position, cudaMemcpyHostToDevice, stream));
    if (position + 1 < prompt) decoder.advance(stream);
  }

  uint2* choices;
  cudaEvent_t chosen[2];
  check(cudaMallocHost(&choices, 2 * sizeof(uint2)));
  for (cudaEvent_t& event : chosen) check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  auto start = [&](unsigned token) {
    check(cudaGraphLaunch(graph, stream));
    check(cudaMemcpyAsync(choices + token % 2, decoder.choice, sizeof(uint2), cudaMemcpyDeviceToHost, stream));
    check(cudaEventRecord(chosen[token % 2], stream));
  };

  std::vector<std::chrono::steady_clock::time_point> arrivals;
  start(0);
  for (unsigned token = 0; token < wanted; token++) {
    if (token + 1 < wanted) start(token + 1);
    check(cudaEventSynchronize(chosen[token % 2]));
    arrivals.push_back(std::chrono::steady_clock::now());
    if (!choices[token % 2].y) {
      fprintf(stderr, "error: the model's output is not finite\n");
      return 1;
    }
    printf("%u ", choices[token % 2].x);
    fflush(stdout);
  }
  printf("\n");
  std::chrono::duration<double> took = arrivals.back() - arrivals.front();
  fprintf(stderr, "answer: %u tokens, %.1f tokens a second\n", wanted, (wanted - 1) / took.count());
}
