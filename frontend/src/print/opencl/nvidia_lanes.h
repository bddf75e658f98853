// The driver has no sub-groups, but its compiler takes PTX.
uint pq_lane_read(uint word, uint from, uint members) {
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, %2;" : "+r"(word) : "r"(from), "r"(members));
    return word;
}
ulong pq_lane_ballot(int vote, uint members) {
    uint bits;
    __asm__ volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }"
                 : "=r"(bits) : "r"(vote), "r"(members));
    return bits;
}
uint pq_lane_activity(void) {
    uint bits;
    __asm__ volatile("activemask.b32 %0;" : "=r"(bits));
    return bits;
}
void pq_lane_barrier(uint members) { __asm__ volatile("bar.warp.sync %0;" : : "r"(members) : "memory"); }
