// Says that it runs, spins until it is released, and keeps the value that released it.
kernel void await_release(global pq_signal32 *running, global pq_signal64 *release,
                          global ulong *seen) {
    pq_store(running, 1u);
    ulong value = 0;
    while (value == 0)
        value = pq_load(release);
    *seen = value;
}

// Answers each new question with the question plus the payload, until the question is all ones.
kernel void answer(global pq_signal32 *question, global pq_signal32 *payload,
                   global pq_signal32 *reply) {
    for (uint last = 0; last != 0xffffffffu;) {
        uint now = pq_load(question);
        if (now != last)
            pq_store(reply, now + pq_load(payload));
        last = now;
    }
}

kernel void double_words(global pq_signal32 *words) {
    size_t i = get_global_id(0);
    pq_store(words + i, 2 * pq_load(words + i));
}
