/*
 * Keeps the process of I/O that io.max holds back. No tracepoint fires until a worker submits such
 * a bio, which then shows only its file and its cgroup. So each cgroup's user of each file is
 * noted.
 */
#pragma once

#include "sleepers.bpf.h"
#include "tasks.bpf.h"

#define FILE_USER_NS (30 * NS_PER_SECOND) /* how long another user's I/O may still be held */
#define RENEW_USER_NS NS_PER_SECOND
#define RARE_USER_NS (NS_PER_SECOND / 10)

struct file_user {
	__u64 actor, task, seen_ns;
	__u64 sharers, shared_ns; /* an actor for all who used it lately, if there are several */
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct file_user);
} file_users SEC(".maps");

bool has_seen_throttling;

/* Direct I/O to a device node has no file of its own, so this stands for its inode. */
INLINE __u64 raw_file(struct block_device *device)
{
	return bios_name_partitions() ? (__u64)device : (__u64)READ(device, bd_disk);
}

/* The same, from a bio. */
#define RAW_FILE_OF(bio, load)                                     \
	(bios_name_partitions() ? address_of(load(bio, bi_bdev)) : \
				  address_of(load(AS(bio___old, bio), bi_disk)))

VERIFIED_ONCE int note_file_user(__u64 inode, __u64 actor, __u64 now_ns)
{
	__u64 task = bpf_get_current_task(),
	      cgroup = io_cgroup(READ(AS(task_struct, task), cgroups));
	if (!actor || !READ(AS(cgroup, cgroup), level))
		return 0;
	__u64 key = mix(mix(0, inode), cgroup);
	struct file_user *user = bpf_map_lookup_elem(&file_users, &key);
	if (!user) {
		struct file_user first = { actor, task, now_ns };
		bpf_map_update_elem(&file_users, &key, &first, BPF_ANY);
		return 0;
	}
	if (user->task != task && now_ns - user->seen_ns < FILE_USER_NS &&
	    find_sleeper(user->task) >= 0) {
		__u64 before = now_ns - user->shared_ns < FILE_USER_NS ? user->sharers : 0;
		user->sharers = join_actors(before, join_actors(user->actor, actor));
		user->shared_ns = now_ns;
	}
	user->actor = actor;
	user->task = task;
	user->seen_ns = now_ns;
	return 0;
}

/* Until some I/O has been held back, a thread that moves from file to file notes only a few. */
INLINE void renew_file_user(struct sleeper_state *state, __u64 inode, __u64 now_ns)
{
	__u64 age_ns = now_ns - state->used_ns;
	if (inode == state->used_inode ? age_ns < RENEW_USER_NS :
					 !has_seen_throttling && age_ns < RARE_USER_NS)
		return;
	state->used_inode = inode;
	state->used_ns = now_ns;
	note_file_user(inode, state->actor, now_ns);
}

/* libaio and io_uring submit without sleeping, so their users are noted on the way in. */
VERIFIED_ONCE int note_direct_user(__u64 inode)
{
	struct inode_place place = place_of(inode);
	struct sleeper_state *state =
		inode_is_watched(&place) ? sleeper_of(bpf_get_current_task()) : NULL;
	if (state) {
		set_actor(state, current_actor());
		renew_file_user(state, inode, bpf_ktime_get_ns());
	}
	return 0;
}

/* An actor, or 0 if it is not known to be one process. */
INLINE __u64 file_user_of(__u64 inode, __u64 cgroup)
{
	__u64 key = mix(mix(0, inode), cgroup);
	const struct file_user *user = bpf_map_lookup_elem(&file_users, &key);
	if (!user || bpf_ktime_get_ns() - user->seen_ns > FILE_USER_NS)
		return 0;
	bool is_shared = user->sharers && user->seen_ns - user->shared_ns < FILE_USER_NS;
	__u64 actor = is_shared ? user->sharers : user->actor;
	return actor & ACTOR_SEVERAL ? 0 : actor;
}
