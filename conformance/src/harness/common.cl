// Steps with different addends do not commute, so the result proves the order in which they ran.
kernel void step_all(global uint *data, uint factor, uint addend) {
    size_t i = get_global_id(0);
    data[i] = data[i] * factor + addend;
}

// `zero` is 0, which the compiler cannot know: it keeps the loop, and the result ignores it.
kernel void slow_step(global uint *data, uint factor, uint addend, uint rounds, uint zero) {
    size_t i = get_global_id(0);
    uint noise = data[i] | 1u;
    for (uint round = 0; round < rounds; round++)
        noise = (noise ^ (noise >> 7)) * 2654435761u + round;
    data[i] = data[i] * factor + addend + (noise & zero);
}

kernel void sum(global const uint *a, global const uint *b, global uint *out) {
    size_t i = get_global_id(0);
    out[i] = a[i] + b[i];
}
