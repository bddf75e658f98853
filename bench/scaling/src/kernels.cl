kernel void tick(global uint *count, global const uint *one, global uint *copy) {
    copy[0] = count[0] += one[0];
}

// A chain of dependent steps that no compiler can shorten.
kernel void churn(global uint *state, ulong steps) {
    uint x = state[0];
    for (ulong i = 0; i < steps; i++) {
        x = (x ^ (x >> 7)) * 2654435761u + 1;
    }
    state[0] = x;
}

kernel void next(global const uint *from, global uint *to) {
    to[get_global_id(0)] = from[get_global_id(0)] + 1;
}
