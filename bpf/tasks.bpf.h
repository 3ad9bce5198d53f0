/* Sends the names of processes and threads to the daemon, while they still exist. */
#pragma once

#include "titles.bpf.h"

#define MAX_CGROUP_DEPTH 32

/* Combines two actors that share an I/O. 0 is nobody. */
INLINE __u64 join_actors(__u64 a, __u64 b)
{
	if (!a || !b || a == b)
		return a ? a : b;
	if ((a | b) & ACTOR_SEVERAL || ACTOR_PROCESS(a) != ACTOR_PROCESS(b))
		return ACTOR_SEVERAL;
	return is_same_thread(ACTOR_THREAD(a), ACTOR_THREAD(b)) ? b : ACTOR(ACTOR_PROCESS(a), 0);
}

INLINE void attribute(struct probe_origin *origin, __u64 actor, enum attribution how)
{
	bool several = actor & ACTOR_SEVERAL;
	origin->process = several ? 0 : ACTOR_PROCESS(actor);
	origin->thread = several ? 0 : ACTOR_THREAD(actor);
	origin->attribution = several ? BY_SEVERAL : actor ? how : ATTRIBUTION_UNKNOWN;
}

/* An empty piece, for the root, ends a whole path. */
VERIFIED_ONCE int send_cgroup(__u32 thread, __u64 cgroup)
{
	struct kernfs_node *node = READ(AS(cgroup, cgroup), kn);
	BOUNDED_LOOP(depth, MAX_CGROUP_DEPTH)
	{
		struct kernfs_node *parent = kernfs_parent(node);
		if (!send_text(TEXT_CGROUP, thread, (__u64)READ(node, name),
			       parent ? LONG_TEXT_BYTES : 0) ||
		    !parent)
			break;
		node = parent;
	}
	return 0;
}

/* The one whose limits apply to a task's I/O; 0 in a kernel that has no such controller. */
INLINE __u64 io_cgroup(struct css_set *set)
{
	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, io_cgrp_id))
		return 0;
	__u64 state =
		read_word((__u64)set + FIELD_OFFSET(set->subsys) +
			  sizeof(__u64) * bpf_core_enum_value(enum cgroup_subsys_id, io_cgrp_id));
	return (__u64)READ(AS(cgroup_subsys_state, state), cgroup);
}

/* The unified hierarchy, unless the machine keeps its groups in the old blkio one. */
INLINE __u64 task_cgroup(struct task_struct *task)
{
	struct css_set *set = READ(task, cgroups);
	struct cgroup *unified = READ(set, dfl_cgrp);
	__u64 old = READ(unified, level) ? 0 : io_cgroup(set);
	return old ? old : (__u64)unified;
}

/* Returns whether any was left out. */
VERIFIED_ONCE int send_command_line(__u32 thread, __u64 start, __u64 end)
{
	BOUNDED_LOOP(piece, COMMAND_LINE_BYTES / LONG_TEXT_BYTES)
	{
		if (start >= end)
			return false;
		__u64 length = end - start < LONG_TEXT_BYTES ? end - start : LONG_TEXT_BYTES;
		if (!send_user_text(TEXT_COMMAND_LINE, thread, start, length))
			return true;
		start += length;
	}
	return start < end;
}

/* The record is filled in the ring, since callers leave little stack. */
INLINE struct task_record *reserve_task(__u32 process, __u32 thread)
{
	struct task_record *record = bpf_ringbuf_reserve(&name_ring, sizeof(*record), 0);
	if (!record) {
		count_loss(LOSS_NAMES);
		return NULL;
	}
	__builtin_memset(record, 0, sizeof(*record));
	record->type = RECORD_TASK;
	record->process = process;
	record->thread = thread;
	return record;
}

/* In its own pid namespace; 0 if that is the first. */
VERIFIED_ONCE int container_pid_of(__u64 task)
{
	struct pid *pid = READ(AS(task_struct, task), group_leader, thread_pid);
	__u32 level = READ(pid, level);
	__u64 own = (__u64)pid + FIELD_OFFSET(pid->numbers) +
		    (__u64)level * bpf_core_type_size(struct upid);
	return level ? READ(AS(upid, own), nr) : 0;
}

/* A brief container's name must be read before its runtime removes it. */
VERIFIED_ONCE int is_first_in_container(__u64 task)
{
	__u64 hash = mix(2, READ(AS(cgroup, task_cgroup(AS(task_struct, task))), kn, id));
	if (sent_id(hash))
		return false;
	remember_sent(hash, ~0U);
	return true;
}

/* Returns its actor. If the ring is full that is 0, or has only a process that was sent before. */
VERIFIED_ONCE __u64 announce_task(__u64 address, __u64 process_hash, __u64 thread_hash)
{
	struct task_struct *task = AS(task_struct, address);
	__u32 process = sent_id(process_hash), titled = process ? sent_id(thread_hash) : 0;
	__u32 thread = titled ? new_title_id(titled) : NEW_ID(thread);
	bool is_new_process = !process;
	if (is_new_process)
		process = NEW_ID(process);
	if (lacks_id(process) || lacks_id(thread))
		return 0;
	send_cgroup(thread, task_cgroup(task));
	bool has_title = address == bpf_get_current_task() && !in_kernel_thread();
	__u64 title_hash = has_title ? current_title_key(thread) : 0;
	bool cut = has_title &&
		   send_command_line(thread, READ(task, mm, arg_start), end_of_command_line());
	struct task_record *record = reserve_task(process, thread);
	if (!record)
		return is_new_process ? 0 : ACTOR(process, 0);
	struct task_struct *leader = READ(task, group_leader);
	struct task_struct *parent = READ(leader, real_parent, group_leader);
	record->command_line_cut = cut;
	record->is_new_process = is_new_process;
	record->process_hash = process_hash;
	record->thread_hash = thread_hash;
	record->title_hash = title_hash;
	record->pid = READ(task, tgid);
	record->tid = READ(task, pid);
	record->container_pid = container_pid_of(address);
	record->parent_pid = READ(parent, tgid);
	record->uid = READ(task, real_cred, uid.val);
	BPF_CORE_READ_STR_INTO(&record->thread_name, task, comm);
	BPF_CORE_READ_STR_INTO(&record->process_name, leader, comm);
	BPF_CORE_READ_STR_INTO(&record->parent_name, parent, comm);
	bool is_urgent = record->container_pid && is_first_in_container(address);
	bpf_ringbuf_submit(record, is_urgent ? BPF_RB_FORCE_WAKEUP : wakeup_flag(&name_ring));
	if (is_new_process)
		remember_sent(process_hash, process);
	if (titled)
		replace_sent(thread_hash, thread);
	else
		remember_sent(thread_hash, thread);
	if (title_hash)
		remember_sent(title_hash, thread);
	return ACTOR(process, thread);
}

INLINE __u64 mix_name(__u64 hash, struct task_struct *task)
{
	struct word_pair name = name_of(task);
	return mix(mix(hash, name.first), name.second);
}

struct task_hashes {
	__u64 process, thread;
};

/* All that a row shows of a task but its title is in its hash, so a change is announced anew. */
INLINE struct task_hashes hash_task(struct task_struct *task)
{
	struct task_struct *leader = LOAD(task, group_leader);
	__u64 hash = mix(mix(LOAD(task, tgid), LOAD(leader, start_time)), LOAD(task, self_exec_id));
	struct css_set *groups = LOAD(task, cgroups);
	/* overlayfs and nfsd act under borrowed credentials, which leave real_cred alone. */
	const struct cred *credentials = LOAD(task, real_cred);
	hash = mix(mix_name(hash, leader), credentials ? LOAD(credentials, uid.val) : 0);
	hash = mix(mix(hash, LOAD(groups, dfl_cgrp, kn, id)), address_of(groups));
	struct mm_struct *memory = LOAD(task, mm);
	/* An exec reads its program before it has a command line. */
	return (struct task_hashes){ hash, mix(mix_name(mix(hash, LOAD(task, pid)), task),
					       memory ? LOAD(memory, arg_end) : 0) };
}

/* 0 unless both names have been sent. */
INLINE __u64 sent_actor(struct task_hashes hashes)
{
	__u32 process = sent_id(hashes.process), thread = sent_id(hashes.thread);
	return process && thread ? ACTOR(process, thread) : 0;
}

INLINE __u64 known_actor(struct task_struct *task)
{
	return sent_actor(hash_task(task));
}

INLINE __u64 current_actor(void)
{
	struct task_struct *task = current_task();
	struct task_hashes hashes = hash_task(task);
	__u64 actor = sent_actor(hashes);
	if (actor && settings.follows_titles && !(LOAD(task, flags) & PF_KTHREAD))
		actor = actor_by_title(actor, hashes.thread);
	return actor ? actor : announce_task(address_of(task), hashes.process, hashes.thread);
}

/* Another task's command line is out of reach, so a name sent for it does not stand for its own. */
INLINE __u64 actor_of(struct task_struct *task)
{
	struct task_hashes hashes = hash_task(task);
	__u64 actor = sent_actor(hashes);
	if (actor)
		return actor;
	if (!(LOAD(task, flags) & PF_KTHREAD))
		hashes.thread = mix(hashes.thread, 1);
	actor = sent_actor(hashes);
	return actor ? actor : announce_task(address_of(task), hashes.process, hashes.thread);
}

/* A process of which only the cgroup is known. */
VERIFIED_ONCE int process_in_cgroup(__u64 cgroup)
{
	__u64 hash = mix(mix(1, cgroup), (__u64)READ(AS(cgroup, cgroup), kn));
	__u32 process = sent_id(hash);
	if (process)
		return process;
	__u32 thread = NEW_ID(thread);
	process = NEW_ID(process);
	if (lacks_id(process) || lacks_id(thread))
		return 0;
	send_cgroup(thread, cgroup);
	struct task_record *record = reserve_task(process, thread);
	if (!record)
		return 0;
	record->cgroup_only = true;
	record->process_hash = hash;
	bpf_ringbuf_submit(record, wakeup_flag(&name_ring));
	remember_sent(hash, process);
	return process;
}
