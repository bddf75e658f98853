// One step of heat flow along a rod whose two ends keep their temperatures.
kernel void diffuse(global const float *now, global float *next) {
    size_t i = get_global_id(0);
    bool is_end = i == 0 || i + 1 == get_global_size(0);
    next[i] = is_end ? now[i] : 0.25f * (now[i - 1] + now[i + 1]) + 0.5f * now[i];
}
