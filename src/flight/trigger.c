#include "flight/trigger.h"

#include <stdio.h>

#include "base/text.h"

/* A thread goes to sleep about when its I/O begins. If both are slow, the I/O is to fire it. */
#define SLEEPER_GRACE_NS (100 * NS_PER_MS)

struct trigger trigger_new(int64_t latency_ns, int64_t interval_ns, int64_t writeback_ns)
{
	return (struct trigger){ latency_ns, interval_ns, writeback_ns,
				 UNKNOWN,    UNKNOWN,	  .saved_ns = UNKNOWN };
}

void trigger_reset(struct trigger *trigger, int64_t now_ns)
{
	trigger->slow_from_ns = trigger->slow_seen_ns = UNKNOWN;
	trigger->saved_ns = now_ns;
}

bool trigger_is_armed(const struct trigger *trigger, int64_t now_ns)
{
	return trigger->latency_ns && !known(trigger->slow_seen_ns) && now_ns >= trigger->armed_ns;
}

static void fire(struct trigger *trigger, bool is_wait, int64_t from_ns, int64_t end_ns,
		 int64_t now_ns)
{
	trigger->is_slow_wait = is_wait;
	snprintf(trigger->reason, sizeof(trigger->reason), "%s over %s",
		 is_wait ? "a thread waited on storage for" : "an I/O took",
		 format_duration(trigger->latency_ns).text);
	trigger->slow_from_ns = MAX(from_ns, 0);
	trigger->slow_seen_ns = MAX(now_ns, end_ns);
	trigger->armed_ns = now_ns + trigger->interval_ns;
}

/* What began earlier is in the last snapshot, or is its writes, or waited behind them. */
static bool is_clear_of_snapshot(const struct trigger *trigger, int64_t from_ns, bool may_follow)
{
	return !known(trigger->saved_ns) ||
	       from_ns - trigger->saved_ns > (may_follow ? trigger->writeback_ns : 0);
}

/* Whoever asked has waited through the volume too. */
static int64_t asked_ns(const struct request *request)
{
	return request_began_ns(request) - MAX(request->volume_ns, 0);
}

/* The journal, metadata and flushes that the kernel itself issues after a new file. */
static bool may_follow_from_snapshot(const struct request *request)
{
	return request->io_type != IO_READ && request->origin.attribution == BY_SUBMITTER &&
	       request->origin.io_mode == MODE_UNKNOWN;
}

/* The request may still be in flight at now_ns. */
static bool is_tripped_by(const struct trigger *trigger, const struct request *request,
			  int64_t now_ns)
{
	int64_t until_ns = request->state == STATE_UNFINISHED ? now_ns : request->complete_ns;
	int64_t from_ns = asked_ns(request);
	/* A self-test or a firmware update is meant to take long. */
	if (!known(until_ns) || until_ns - from_ns < trigger->latency_ns ||
	    request->io_type == IO_PASSTHROUGH)
		return false;
	return is_clear_of_snapshot(trigger, from_ns, may_follow_from_snapshot(request));
}

void trigger_take_requests(struct trigger *trigger, const request_list *requests, int64_t now_ns)
{
	if (!trigger_is_armed(trigger, now_ns))
		return;
	const struct request *earliest = NULL;
	vector_for_each(request, requests) {
		if (is_tripped_by(trigger, request, now_ns) &&
		    (!earliest || request_began_ns(request) < request_began_ns(earliest)))
			earliest = request;
	}
	if (earliest)
		fire(trigger, false, asked_ns(earliest), earliest->complete_ns, now_ns);
}

/* 'ioledger snapshot' writes its trace itself, and the processes that name stacks read binaries. */
static void note_own_processes(struct trigger *trigger, const struct batch *batch)
{
	vector_for_each(process, &batch->processes) {
		const struct process_name *name = &process->name;
		if (name->name && text_starts_with(name->name, "ioledger"))
			trigger->own_processes[trigger->own_count++ % KEPT_OWN_PROCESSES] =
				name->id;
	}
}

static bool is_own(const struct trigger *trigger, uint32_t process)
{
	bool is_listed = false;
	for (size_t i = 0; i < KEPT_OWN_PROCESSES; i++)
		is_listed |= process == trigger->own_processes[i];
	return process && is_listed;
}

/*
 * A sleep for events may have been idle until just before it ended, so the I/O that ended it is
 * judged in its place. Only the time for which io.max held that I/O is in no latency.
 */
static bool was_ended_by_throttled_io(const struct io_wait *wait, const struct batch *batch)
{
	if (!wait->completion_disk)
		return false;
	vector_for_each(request, &batch->requests) {
		if (request->complete_ns == wait->completion_ns &&
		    request->disk == wait->completion_disk)
			return request->origin.process == wait->process &&
			       request->flags >> FLAG_THROTTLED & 1;
	}
	return false;
}

static bool is_tripped_by_wait(const struct trigger *trigger, const struct io_wait *wait,
			       int64_t wait_ns, const struct batch *batch)
{
	if (wait_ns < trigger->latency_ns || wait->state == WAIT_SUMMED ||
	    wait->traits & (WAIT_ONLY_EVIDENCE | WAIT_BY_RECORDER) ||
	    is_own(trigger, wait->process))
		return false;
	return is_clear_of_snapshot(trigger, wait->start_ns,
				    wait->traits & WAIT_BY_KERNEL_THREAD) &&
	       (!(wait->traits & WAIT_FOR_EVENTS) || was_ended_by_throttled_io(wait, batch));
}

static const struct io_wait *earlier(const struct io_wait *earliest, const struct io_wait *wait)
{
	return earliest && earliest->start_ns <= wait->start_ns ? earliest : wait;
}

void trigger_take_waits(struct trigger *trigger, const struct batch *batch, int64_t now_ns)
{
	note_own_processes(trigger, batch);
	if (!trigger_is_armed(trigger, now_ns))
		return;
	const struct io_wait *earliest = NULL;
	vector_for_each(wait, &batch->waits) {
		int64_t until_ns = known(wait->end_ns) ? wait->end_ns : now_ns - SLEEPER_GRACE_NS;
		if (is_tripped_by_wait(trigger, wait, until_ns - wait->start_ns, batch))
			earliest = earlier(earliest, wait);
	}
	vector_for_each(sleeper, &batch->sleepers) {
		if (is_tripped_by_wait(trigger, sleeper, sleeper->wait_ns - SLEEPER_GRACE_NS,
				       batch))
			earliest = earlier(earliest, sleeper);
	}
	if (earliest)
		fire(trigger, true, earliest->start_ns, earliest->end_ns, now_ns);
}
