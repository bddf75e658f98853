// One work-item that serves jobs until it is told to stop. Job n and its answer are in slot
// n % slots. `posted` and `served` count jobs, and each has a single writer.
kernel void serve(global pq_signal32 *jobs, global pq_signal64 *answers, uint slots,
                  global pq_signal64 *posted, global pq_signal64 *served,
                  global pq_signal32 *stop) {
    ulong next = pq_load(served);
    while (pq_load(stop) == 0) {
        ulong end = pq_load(posted);
        if (next < end) {
            for (; next < end; next++) {
                ulong job = pq_load(jobs + next % slots);
                pq_store(answers + next % slots, job * job + next);
            }
            pq_store(served, next);
        }
    }
}
