// One step of a Llama-style decoder. Weights have 16 bits, and all else is `float`.
//
// The model's shape is in macros, so loops over a row have a known length. They unroll, and
// need not look for a stop. Every index but the token's is proved when the kernel is launched.

// The host defines these for each model. This is the shape of `--random tiny`.
#ifndef HIDDEN
#define HIDDEN 72
#define INTERMEDIATE 296
#define HEADS 6
#define KV_HEADS 2
#define HEAD_SIZE 24
#define VOCABULARY 301
#define EPSILON 1e-5f
#define BF16 1
#endif

// As in `kernels.rs`.
#define GROUP 256
#define KEY_BLOCK 32

// The turns of a long loop whose loads are in flight together.
#define AHEAD 8
#define KV_SIZE (KV_HEADS * HEAD_SIZE)
// These kernels wait for memory. With registers to spare, a work-item has all its loads in flight at once.
#define IN_GROUPS __attribute__((reqd_work_group_size(GROUP, 1, 1), pq_resident_groups(1)))

// Eight weights.
typedef uint4 Pack;

float8 unpack(Pack pack) {
#if BF16
    float4 even = as_float4(pack << 16), odd = as_float4(pack & 0xffff0000);
    return (float8)(even.x, odd.x, even.y, odd.y, even.z, odd.z, even.w, odd.w);
#else
    return convert_float8(as_half8(pack));
#endif
}

float total(float8 lanes) {
    float4 four = lanes.lo + lanes.hi;
    return sub_group_reduce_add((four.x + four.y) + (four.z + four.w));
}

// A sub-group shares the work on a row, or on a pair of them. On a processor it is one work-item.
uint task(void) { return get_group_id(0) * get_num_sub_groups() + get_sub_group_id(); }
bool leads(void) { return get_sub_group_local_id() == 0; }

// Beyond a row's end, a work-item reads the last pack again and takes its input as zero. A branch
// there would keep the loads from overlapping.
uint pack_index(uint first, uint packs) { return min(first + get_sub_group_local_id(), packs - 1); }

float8 input_at(global const float8 *input, uint first, uint packs) {
    float8 own = input[pack_index(first, packs)];
    return first + get_sub_group_local_id() < packs ? own : 0;
}

// Two rows' products with the RMS norm of `x`. Each sub-group works out the norm's factor for itself,
// which costs less than a launch or a barrier.
float2 normed_products(global const Pack *a, global const Pack *b, global const Pack *gain, global const float8 *x) {
    float8 sums_a = 0, sums_b = 0, squares = 0;
#pragma unroll 4
    for (uint first = 0; first < HIDDEN / 8; first += get_max_sub_group_size()) {
        uint at = pack_index(first, HIDDEN / 8);
        float8 of_a = unpack(a[at]), of_b = unpack(b[at]);
        float8 plain = input_at(x, first, HIDDEN / 8), gained = plain * unpack(gain[at]);
        squares += plain * plain;
        sums_a += gained * of_a;
        sums_b += gained * of_b;
    }
    return (float2)(total(sums_a), total(sums_b)) * rsqrt(total(squares) / HIDDEN + EPSILON);
}

void add_product(global float *x, global const Pack *matrix, global const float8 *input, uint packs) {
    uint row = task();
    if (row >= HIDDEN) return;
    global const Pack *weights = matrix + (size_t)row * packs;
    float before = x[row];
    float8 sums = 0;
    sums.s0 = leads() ? before : 0;
    for (uint start = 0; start < packs; start += AHEAD * get_max_sub_group_size()) {
#pragma unroll
        for (uint ahead = 0; ahead < AHEAD; ahead++) {
            uint first = start + ahead * get_max_sub_group_size();
            if (first < packs) sums += unpack(weights[pack_index(first, packs)]) * input_at(input, first, packs);
        }
    }
    float after = total(sums);
    if (leads()) x[row] = after;
}

// Keys are transposed in blocks of positions, so that neighbouring work-items read neighbouring quads.
size_t key_quad(size_t position, uint quad) {
    return (position / KEY_BLOCK * (KV_SIZE / 4) + quad) * KEY_BLOCK + position % KEY_BLOCK;
}

size_t key_index(size_t position, uint row) { return 4 * key_quad(position, row / 4) + row % 4; }

kernel void embed(global float8 *x, global const Pack *table, global const uint *tokens, uint position) {
    size_t at = get_global_id(0);
    x[at] = unpack(table[(size_t)tokens[position] * (HIDDEN / 8) + at]);
}

// `matrix` has the rows of queries, keys and values. A task is two rows that rotate together.
IN_GROUPS kernel void project_qkv(global float *queries, global float *keys, global float *values,
                                  global const Pack *matrix, global const Pack *gain, global const float8 *x,
                                  global const float2 *rotations, uint position) {
    const uint HALF = HEAD_SIZE / 2;
    uint head = task() / HALF, pair = task() % HALF;
    if (head >= HEADS + 2 * KV_HEADS) return;
    uint row = head * HEAD_SIZE + pair;
    float2 turn = rotations[position * HALF + pair];
    global const Pack *low = matrix + (size_t)row * (HIDDEN / 8);
    float2 plain = normed_products(low, low + HALF * (HIDDEN / 8), gain, x);
    float2 turned = (float2)(plain.x * turn.x - plain.y * turn.y, plain.y * turn.x + plain.x * turn.y);
    if (!leads()) return;
    if (head < HEADS) {
        queries[row] = turned.x;
        queries[row + HALF] = turned.y;
    } else if (head < HEADS + KV_HEADS) {
        row -= HEADS * HEAD_SIZE;
        keys[key_index(position, row)] = turned.x;
        keys[key_index(position, row + HALF)] = turned.y;
    } else {
        row -= HEADS * HEAD_SIZE + KV_SIZE;
        values[(size_t)position * KV_SIZE + row] = plain.x;
        values[(size_t)position * KV_SIZE + row + HALF] = plain.y;
    }
}

// A group attends for one head, over `length` positions.
IN_GROUPS kernel void attend(global float *mixed, global float *all_scores, global const float4 *queries,
                             global const float4 *keys, global const float4 *values, uint length) {
    enum { QUADS = HEAD_SIZE / 4, SLICES = GROUP / QUADS };
    local float4 sums[GROUP];
    local float totals[GROUP];
    uint item = get_local_id(0), head = get_group_id(0), kv_head = head / (HEADS / KV_HEADS);
    global float *scores = all_scores + (size_t)head * length;
    global const float4 *query = queries + head * QUADS, *column = values + kv_head * QUADS + item % QUADS;

    float most = -INFINITY;
    for (uint position = item; position < length; position += GROUP) {
        global const float4 *key = keys + key_quad(position, kv_head * QUADS);
        float4 lanes = 0;
#pragma unroll
        for (uint quad = 0; quad < QUADS; quad++) lanes += query[quad] * key[quad * KEY_BLOCK];
        float score = ((lanes.x + lanes.y) + (lanes.z + lanes.w)) * rsqrt((float)HEAD_SIZE);
        scores[position] = score;
        most = fmax(most, score);
    }
    most = work_group_reduce_max(most);
    barrier(CLK_GLOBAL_MEM_FENCE);

    // Each work-item mixes a quad of the values over a slice of the positions. Any that are left over go unread.
    float4 sum = 0;
    float weights = 0;
    for (uint first = item / QUADS; first < length; first += AHEAD * SLICES) {
        float score[AHEAD];
        float4 value[AHEAD];
#pragma unroll
        for (uint ahead = 0; ahead < AHEAD; ahead++) {
            // As in `pack_index`, the last position stands in for those beyond it.
            uint position = min(first + ahead * SLICES, length - 1);
            score[ahead] = scores[position];
            value[ahead] = column[(size_t)position * (KV_SIZE / 4)];
        }
#pragma unroll
        for (uint ahead = 0; ahead < AHEAD; ahead++) {
            float weight = exp(first + ahead * SLICES < length ? score[ahead] - most : -INFINITY);
            sum += weight * value[ahead];
            weights += weight;
        }
    }
    sums[item] = sum;
    totals[item] = weights;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item >= HEAD_SIZE) return;
    float own = 0, whole = 0;
    for (uint slice = 0; slice < SLICES; slice++) {
        own += ((local float *)sums)[slice * HEAD_SIZE + item];
        whole += totals[slice * QUADS];
    }
    mixed[head * HEAD_SIZE + item] = own / whole;
}

IN_GROUPS kernel void add_attention(global float *x, global const Pack *matrix, global const float8 *mixed) {
    add_product(x, matrix, mixed, HEADS * HEAD_SIZE / 8);
}

IN_GROUPS kernel void expand(global float *expanded, global const Pack *gate, global const Pack *up,
                             global const Pack *gain, global const float8 *x) {
    size_t row = task();
    if (row >= INTERMEDIATE) return;
    float2 both = normed_products(gate + row * (HIDDEN / 8), up + row * (HIDDEN / 8), gain, x);
    if (leads()) expanded[row] = both.x / (1 + exp(-both.x)) * both.y;
}

IN_GROUPS kernel void add_expanded(global float *x, global const Pack *matrix, global const float8 *expanded) {
    add_product(x, matrix, expanded, INTERMEDIATE / 8);
}

IN_GROUPS kernel void score_tokens(global float *logits, global const Pack *matrix, global const Pack *gain,
                                   global const float8 *x) {
    size_t row = 2 * (size_t)task(), next = min(row + 1, (size_t)VOCABULARY - 1);
    if (row >= VOCABULARY) return;
    float2 both = normed_products(matrix + row * (HIDDEN / 8), matrix + next * (HIDDEN / 8), gain, x);
    if (leads()) logits[row] = both.x, logits[next] = both.y;
}

// Orders by logit, and then puts earlier tokens above later ones. What is not finite is above all.
ulong rank(float logit, uint token) {
    uint bits = as_uint(logit), order = bits >> 31 ? ~bits : bits | 0x80000000;
    return upsample(isfinite(logit) ? order : UINT_MAX, ~token);
}

// Each group ranks its best token.
IN_GROUPS kernel void shortlist(global ulong *ranks, global const float *logits) {
    ulong best = 0;
    for (size_t token = get_global_id(0); token < VOCABULARY; token += GROUP * GROUP)
        best = max(best, rank(logits[token], token));
    best = work_group_reduce_max(best);
    if (get_local_id(0) == 0) ranks[get_group_id(0)] = best;
}

// The second word of `choice` is 1 if every logit was finite.
IN_GROUPS kernel void choose(global uint *tokens, global uint2 *choice, global const ulong *ranks, uint position) {
    ulong best = work_group_reduce_max(ranks[get_local_id(0)]);
    if (get_local_id(0) != 0) return;
    tokens[position] = ~(uint)best;
    *choice = (uint2)(~(uint)best, best >> 32 != UINT_MAX);
}
