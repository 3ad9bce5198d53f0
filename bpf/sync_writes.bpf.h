/* A worker does the sync that ends an asynchronous O_DSYNC write. This finds who wrote. */
#pragma once

#include "end_io.bpf.h"
#include "stacks.bpf.h"
#include "tasks.bpf.h"

/* The tasks that asked for a sync. */
struct syncers {
	__u64 actors; /* 0 for nobody */
	__u64 stack;
};

/* No one stack stands for several threads. */
INLINE void join_syncer(struct syncers *syncers, __u64 actor, __u64 stack)
{
	if (!syncers->actors)
		syncers->stack = stack;
	else if (actor && actor != syncers->actors)
		syncers->stack = 0;
	syncers->actors = join_actors(syncers->actors, actor);
}

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64); /* the kiocb */
	__type(value, struct syncers);
} sync_writes SEC(".maps");

INLINE bool is_asynchronous_dsync(__u64 call)
{
	return READ(AS(kiocb, call), ki_flags) & IOCB_DSYNC && READ(AS(kiocb, call), ki_complete);
}

TAKES_POINTER int note_direct_write(__u64 call, struct probe_origin *origin)
{
	if (!origin || !is_asynchronous_dsync(call))
		return 0;
	struct syncers writer = { ACTOR(origin->process, origin->thread), origin->stack };
	if (bpf_map_update_elem(&sync_writes, &call, &writer, BPF_ANY))
		count_loss(LOSS_OWNERS);
	return 0;
}

/* Returns whether the current task is such a worker. */
TAKES_POINTER int find_sync_writer(struct syncers *writer)
{
	struct work_item work = current_work();
	if (!writer || !work.function)
		return false;
	enum end_io end_io = end_io_of(work.function);
	__u64 call = 0;
	if (end_io == WORK_IOMAP_DIRECT)
		call = READ_LAYOUT(__u64, ENCLOSING(work.address, iomap_dio_work), iomap_dio_iocb);
	else if (end_io == WORK_LEGACY_DIRECT)
		call = READ_LAYOUT(__u64, ENCLOSING(work.address, legacy_dio_work),
				   legacy_dio_iocb);
	if (!call || !is_asynchronous_dsync(call))
		return false;
	const struct syncers *found = bpf_map_lookup_elem(&sync_writes, &call);
	*writer = found ? *found : (struct syncers){ 0 };
	if (!found)
		count_loss(LOSS_OWNERS);
	return true;
}

/* Who wants the sync that the current task is carrying out. */
INLINE struct syncers current_syncer(const __u64 *arguments)
{
	struct syncers syncer = { 0 };
	if (!find_sync_writer(&syncer))
		syncer = (struct syncers){ current_actor(), current_stack(arguments) };
	return syncer;
}
