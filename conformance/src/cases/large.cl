// The work-items whose numbers are multiples of 2^28 note them, and so does the last.
void note(global ulong *notes, ulong item, ulong items) {
    if (item % (1 << 28) == 0)
        notes[item >> 28] += item + 1;
    if (item == items - 1)
        notes[(item >> 28) + 1] += item + 1;
}

kernel void by_global_id(global ulong *notes, ulong width, ulong items) {
    note(notes, get_global_id(1) * width + get_global_id(0), items);
}

kernel void by_group(global ulong *notes, ulong width, ulong items) {
    ulong column = (ulong)get_group_id(0) * get_local_size(0) + get_local_id(0);
    note(notes, (ulong)get_global_id(1) * get_global_size(0) + column, items);
}
