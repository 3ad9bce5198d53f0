/* A flush request has no bio. It takes its origin from the requests that wait for it. */
#pragma once

#include "bios.bpf.h"

#define MAX_FLUSH_WAITERS 256

INLINE __u64 flush_waiter_list(__u64 flush)
{
	struct blk_flush_queue *queue = READ(AS(request, flush), mq_hctx, fq);
	__u64 running = BPF_CORE_READ_BITFIELD_PROBED(queue, flush_running_idx);
	return (__u64)queue + FIELD_OFFSET(queue->flush_queue) +
	       running * bpf_core_type_size(struct list_head);
}

INLINE void join_flush(struct io_record *flush, const struct probe_origin *waiter)
{
	if (waiter->process == flush->origin.process && waiter->attribution != BY_SEVERAL) {
		if (!is_same_thread(waiter->thread, flush->origin.thread))
			flush->origin.thread = flush->origin.stack = 0;
	} else {
		attribute(&flush->origin, ACTOR_SEVERAL, BY_SEVERAL);
	}
}

/*
 * A waiter has either data still to write, or none, or has written it and wants it made durable.
 * When the flush is done, the next step of each begins 1 ns later.
 */
VERIFIED_ONCE int visit_flush_waiter(REFERENCE(io_record) reference, __u64 waiter, bool first)
{
	struct io_record *flush = DEREFERENCE(reference);
	if (!flush)
		return 0;
	struct request_state *written = request_at(find_request(waiter));
	struct bio_state *waiting = bio_at(find_bio((__u64)READ(AS(request, waiter), bio)));
	if (written && written->stage != STAGE_DATA_DONE)
		written = NULL;
	if (flush->is_clone && waiting && !waiting->size)
		waiting->passed_down = true;
	if (flush->complete_ns) {
		if (waiting && !written && waiting->size && !flush->is_clone) {
			waiting->entered_ns +=
				waiting->entered_ns ? flush->complete_ns + 1 - waiting->init_ns : 0;
			waiting->init_ns = flush->complete_ns + 1;
		}
	} else if (!first) {
		if (written || waiting)
			join_flush(flush, written ? &written->record.origin : &waiting->origin);
	} else if (written) {
		flush->origin = written->record.origin;
		flush->ioprio = written->record.ioprio;
		flush->init_ns = written->record.complete_ns + 1;
	} else if (waiting) {
		record_from_bio(flush, waiting);
	}
	return 0;
}

VERIFIED_ONCE int walk_flush_waiters(REFERENCE(io_record) reference, __u64 address)
{
	struct io_record *flush = DEREFERENCE(reference);
	if (!flush)
		return 0;
	if (flush->is_clone)
		address = READ_LAYOUT(__u64, READ(AS(request, address), end_io_data),
				      dm_original_request);
	__u64 list = flush_waiter_list(address), link = list;
	BOUNDED_LOOP(i, MAX_FLUSH_WAITERS)
	{
		link = (__u64)READ(AS(list_head, link), next);
		if (link == list || !link)
			return 0;
		if (i && (flush->complete_ns || !flush->issue_ns) && !may_visit_in_interrupt())
			break;
		visit_flush_waiter(reference, flush_waiter_at(link), i == 0);
	}
	/* Those that were not reached may be another process's. */
	if (!flush->complete_ns && flush->origin.attribution != BY_SEVERAL &&
	    (__u64)READ(AS(list_head, link), next) != list) {
		attribute(&flush->origin, 0, ATTRIBUTION_UNKNOWN);
		count_loss(LOSS_OWNERS);
	}
	return 0;
}

INLINE void visit_flush_waiters(struct io_record *flush, __u64 address)
{
	REFERENCE(io_record) reference = BEGIN_REFERENCE(flush);
	walk_flush_waiters(reference, address);
	END_REFERENCE(reference, flush);
}
