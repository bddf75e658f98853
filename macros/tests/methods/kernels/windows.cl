// Größe
constant char text[] = \
    "café7";
kernel void word(global uchar *out) { out[get_global_id(0)] = text[get_global_id(0)]; }
