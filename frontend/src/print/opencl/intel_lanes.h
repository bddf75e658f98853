#define pq_lane_id get_sub_group_local_id
#define pq_lane_count get_sub_group_size
#define pq_lane_group get_sub_group_id
#define pq_lane_groups get_num_sub_groups
#define pq_lane_activity() 0xffffffffu
#define pq_lane_read(word, from, members) intel_sub_group_shuffle(word, from)
#define pq_lane_ballot(vote, members) as_ulong(sub_group_ballot(vote).xy)
#define pq_lane_barrier(members) sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
