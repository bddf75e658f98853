#define TWICE(step) step step
#define MIX x = (x ^ (x >> 15)) * 0x2c1b3c6du + i;

// A chain of dependent steps: it takes time, but only one work-item's share of the device.
kernel void busy(global uint *state, uint rounds) {
    uint x = *state;
    for (uint i = 0; i < rounds; i++) {
        TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(MIX))))))
    }
    *state = x;
}
