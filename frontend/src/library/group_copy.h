// `async_work_group_copy` and its strided form. Each work-item copies its share at once.

void copy(TO to, FROM from, size_t count, size_t stride) {
    size_t item = get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
    size_t items = get_local_size(0) * get_local_size(1) * get_local_size(2);
    for (size_t at = item; at < count; at += items) {
        to[TO_LOCAL ? at : at * stride] = from[TO_LOCAL ? at * stride : at];
    }
}
