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

kernel void triad(global float *a, global const float *b, global const float *c) {
    size_t i = get_global_id(0);
    a[i] = b[i] + 3.0f * c[i];
}

kernel void reduce(global uint *sums, global const uint *x) {
    local uint part[256];
    size_t me = get_local_id(0);
    part[me] = x[get_global_id(0)];
    for (size_t reach = 128; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < reach) {
            part[me] += part[me + reach];
        }
    }
    if (me == 0) {
        sums[get_group_id(0)] = part[0];
    }
}

kernel void next(global const uint *from, global uint *to) {
    to[get_global_id(0)] = from[get_global_id(0)] + 1;
}
