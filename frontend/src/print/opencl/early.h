uint pq_is_early(uint count) {
    ulong row = get_group_id(1) + (ulong)get_num_groups(1) * get_group_id(2);
    return get_group_id(0) + get_num_groups(0) * row < count;
}
