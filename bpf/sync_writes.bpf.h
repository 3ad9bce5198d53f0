/* Whom a worker acts for when it ends an asynchronous direct write with O_DSYNC by syncing. */
#pragma once

#include "completers.bpf.h"
#include "stacks.bpf.h"
#include "tasks.bpf.h"

/* Whom a sync is for. */
struct forcers {
	__u64 actors; /* 0 for nobody */
	__u64 stack;
};

/* No one stack stands for several threads. */
INLINE void join_forcer(struct forcers *forcers, __u64 actor, __u64 stack)
{
	if (!forcers->actors)
		forcers->stack = stack;
	else if (actor && actor != forcers->actors)
		forcers->stack = 0;
	forcers->actors = join_actors(forcers->actors, actor);
}

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64); /* the kiocb */
	__type(value, struct forcers);
} sync_writes SEC(".maps");

INLINE bool is_asynchronous_dsync(__u64 call)
{
	return READ(AS(kiocb, call), ki_flags) & IOCB_DSYNC && READ(AS(kiocb, call), ki_complete);
}

VERIFIED_ONCE int note_direct_write(__u64 call, struct probe_origin *origin)
{
	if (!origin || !is_asynchronous_dsync(call))
		return 0;
	struct forcers writer = { ACTOR(origin->process, origin->thread), origin->stack };
	if (bpf_map_update_elem(&sync_writes, &call, &writer, BPF_ANY))
		count_loss(LOSS_OWNERS);
	return 0;
}

/* Returns whether the current task is such a worker. */
VERIFIED_ONCE int find_sync_writer(struct forcers *writer)
{
	struct work_item work = current_work();
	if (!writer || !work.function)
		return false;
	enum completer completer = completer_of(work.function);
	__u64 call = 0;
	if (completer == COMPLETER_IOMAP_DIRECT_WORK)
		call = READ_LAYOUT(__u64, ENCLOSING(work.address, iomap_dio_work), iomap_dio_iocb);
	else if (completer == COMPLETER_LEGACY_DIRECT_WORK)
		call = READ_LAYOUT(__u64, ENCLOSING(work.address, legacy_dio_work),
				   legacy_dio_iocb);
	if (!call || !is_asynchronous_dsync(call))
		return false;
	const struct forcers *found = bpf_map_lookup_elem(&sync_writes, &call);
	*writer = found ? *found : (struct forcers){ 0 };
	if (!found)
		count_loss(LOSS_OWNERS);
	return true;
}

/* Who wants the sync that the current task is carrying out. */
INLINE struct forcers current_forcer(const __u64 *arguments)
{
	struct forcers forcer = { 0 };
	if (!find_sync_writer(&forcer))
		forcer = (struct forcers){ current_actor(), current_stack(arguments) };
	return forcer;
}
