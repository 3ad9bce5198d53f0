/*
 * Which call a thread's bios belong to. A thread may have many asynchronous operations in flight,
 * and a worker may carry them out, so each notes who issued it and when.
 */
#pragma once

#include "call_slots.bpf.h"
#include "tasks.bpf.h"

/* Until the first, no worker needs a look. */
bool has_seen_operation;

/* NULL unless the thread is issuing one. */
INLINE struct call_state *issued_by(const struct call_state *issuer)
{
	struct call_state *operation =
		issuer->record.call ? NULL : call_at(find_call(issuer->operation));
	return operation && operation->record.issuer == issuer->record.thread &&
			       !operation->record.issued_until_ns ?
		       operation :
		       NULL;
}

TAKES_POINTER int stop_issuing(struct call_state *issuer, __u64 now_ns)
{
	if (!issuer || issuer->record.call)
		return 0;
	struct call_state *operation = issued_by(issuer);
	if (operation)
		operation->record.issued_until_ns = now_ns;
	issuer->operation = 0;
	return 0;
}

VERIFIED_ONCE int start_issuing(__u64 key, __u32 thread, __u64 now_ns)
{
	struct call_state *issuer = current_call();
	if (!issuer || issuer->record.call)
		issuer = call_at(take_call_slot(bpf_get_current_task()));
	struct call_state *operation = call_at(find_call(key));
	if (!issuer || !operation)
		return 0;
	stop_issuing(issuer, now_ns - 1);
	issuer->operation = key;
	issuer->record.thread = operation->record.issuer = thread;
	operation->record.issued_from_ns = now_ns;
	operation->record.issued_until_ns = 0;
	return 0;
}

/* Where the operation would lie, if the current task is a worker that is carrying one out. */
VERIFIED_ONCE __u64 operation_of_worker(void)
{
	struct task_struct *task = current_task();
	__u64 work = current_work().address;
	if (work)
		return ENCLOSING(work, aio_sync_work);
	if (!(LOAD(task, flags) & PF_IO_WORKER) || !bpf_core_field_exists(task->worker_private))
		return 0;
	work = READ_LAYOUT(__u64, READ(task, worker_private), uring_worker_work);
	return work ? ENCLOSING(work, uring_work) : 0;
}

VERIFIED_ONCE int note_worker(__u64 now_ns)
{
	__u64 key = has_seen_operation ? operation_of_worker() : 0;
	struct call_state *operation = call_at(find_call(key));
	if (!operation || !is_asynchronous(operation->record.interface)) {
		/* It has moved on to work that is not recorded. */
		struct call_state *issuer = key ? current_call() : NULL;
		if (issuer && !issuer->record.call)
			stop_issuing(issuer, now_ns - 1);
		return 0;
	}
	__u32 thread = ACTOR_THREAD(current_actor());
	if (operation->record.issuer != thread || operation->record.issued_until_ns)
		start_issuing(key, thread, now_ns);
	return 0;
}

VERIFIED_ONCE int count_bio_of_call(__u32 opf, __u32 size)
{
	struct call_state *state = current_call();
	if (state && !state->record.call)
		state = issued_by(state);
	if (!state)
		return 0;
	state->record.queued_io = true;
	if ((opf & REQ_OP_MASK) == REQ_OP_READ)
		state->record.queued_read_bytes += size;
	return 0;
}

INLINE void note_bio_of_call(const struct bio_state *bio)
{
	if (LOAD(current_task(), flags) & (PF_IO_WORKER | PF_WQ_WORKER))
		note_worker(bio->init_ns);
	count_bio_of_call(bio->opf, bio->size);
}
