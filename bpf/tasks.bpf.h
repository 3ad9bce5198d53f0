/* Sends the names of processes and threads to the daemon, while they still exist. */
#pragma once

#include "rings.bpf.h"

#define MAX_CGROUP_DEPTH 32

/* Combines two actors that share an I/O. 0 is nobody. */
INLINE __u64 join_actors(__u64 a, __u64 b)
{
	if (!a || !b || a == b)
		return a ? a : b;
	if ((a | b) & ACTOR_SEVERAL || ACTOR_PROCESS(a) != ACTOR_PROCESS(b))
		return ACTOR_SEVERAL;
	return ACTOR(ACTOR_PROCESS(a), 0);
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

/* The unified hierarchy, unless the machine keeps its groups in the old blkio one. */
INLINE __u64 task_cgroup(struct task_struct *task)
{
	struct css_set *set = READ(task, cgroups);
	struct cgroup *unified = READ(set, dfl_cgrp);
	if (READ(unified, level) || !bpf_core_enum_value_exists(enum cgroup_subsys_id, io_cgrp_id))
		return (__u64)unified;
	__u64 state =
		read_word((__u64)set + FIELD_OFFSET(set->subsys) +
			  sizeof(__u64) * bpf_core_enum_value(enum cgroup_subsys_id, io_cgrp_id));
	return (__u64)READ(AS(cgroup_subsys_state, state), cgroup);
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

VERIFIED_ONCE int announce_current_task(__u64 process_hash, __u64 thread_hash)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	__u32 process = sent_id(process_hash), thread = NEW_ID(thread);
	if (!process)
		process = NEW_ID(process);
	send_cgroup(thread, task_cgroup(task));
	bool cut = !in_kernel_thread() &&
		   send_command_line(thread, READ(task, mm, arg_start), READ(task, mm, arg_end));
	struct task_record *record = reserve_task(process, thread);
	if (!record)
		return 0;
	struct task_struct *leader = READ(task, group_leader);
	struct task_struct *parent = READ(leader, real_parent, group_leader);
	record->command_line_cut = cut;
	record->process_hash = process_hash;
	record->thread_hash = thread_hash;
	record->pid = READ(task, tgid);
	record->tid = READ(task, pid);
	record->parent_pid = READ(parent, tgid);
	record->uid = READ(task, real_cred, uid.val);
	BPF_CORE_READ_STR_INTO(&record->thread_name, task, comm);
	BPF_CORE_READ_STR_INTO(&record->process_name, leader, comm);
	BPF_CORE_READ_STR_INTO(&record->parent_name, parent, comm);
	bpf_ringbuf_submit(record, wakeup_flag(&name_ring));
	remember_sent(process_hash, process);
	remember_sent(thread_hash, thread);
	return 0;
}

INLINE __u64 mix_name(__u64 hash, struct task_struct *task)
{
	const __u64 *name = (const __u64 *)task->comm;
	return mix(mix(hash, name[0]), name[1]);
}

/* Whatever a row shows of a task is in its hash, so a change of any of it is announced anew. */
INLINE __u64 current_actor(void)
{
	struct task_struct *task = bpf_get_current_task_btf(), *leader = task->group_leader;
	__u64 process_hash = mix(mix(task->tgid, leader->start_time), task->self_exec_id);
	struct css_set *groups = task->cgroups;
	/* overlayfs and nfsd act under borrowed credentials, which leave real_cred alone. */
	const struct cred *credentials = task->real_cred;
	process_hash = mix(mix_name(process_hash, leader), credentials ? credentials->uid.val : 0);
	process_hash = mix(mix(process_hash, groups->dfl_cgrp->kn->id), address_of(groups));
	/* An exec reads its program before it has a command line. */
	__u64 thread_hash = mix(mix_name(mix(process_hash, task->pid), task), task->mm->arg_end);
	__u32 process = sent_id(process_hash), thread = sent_id(thread_hash);
	if (!process || !thread) {
		announce_current_task(process_hash, thread_hash);
		process = sent_id(process_hash);
		thread = sent_id(thread_hash);
	}
	return process ? ACTOR(process, thread) : 0;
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
