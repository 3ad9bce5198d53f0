#include "flight/trigger.h"

struct trigger trigger_new(int64_t latency_ns, int64_t interval_ns, int64_t writeback_ns)
{
	return (struct trigger){
		latency_ns, interval_ns, writeback_ns, UNKNOWN, UNKNOWN, 0, UNKNOWN
	};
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

bool trigger_is_tripped_by(const struct trigger *trigger, const struct request *request,
			   int64_t now_ns)
{
	int64_t until_ns = request->state == STATE_UNFINISHED ? now_ns : request->complete_ns;
	int64_t from_ns = asked_ns(request);
	/* A self-test or a firmware update is meant to take long. */
	if (!known(until_ns) || until_ns - from_ns < trigger->latency_ns ||
	    request->io_type == IO_PASSTHROUGH)
		return false;
	/* What began earlier is in the last snapshot, or is its writes, or waited behind them. */
	return !known(trigger->saved_ns) ||
	       from_ns - trigger->saved_ns >
		       (may_follow_from_snapshot(request) ? trigger->writeback_ns : 0);
}

void trigger_fire(struct trigger *trigger, const struct request *request, int64_t now_ns)
{
	trigger->slow_from_ns = MAX(asked_ns(request), 0);
	trigger->slow_seen_ns = MAX(now_ns, request->complete_ns);
	trigger->armed_ns = now_ns + trigger->interval_ns;
}

void trigger_rearm(struct trigger *trigger, int64_t now_ns)
{
	trigger->slow_from_ns = trigger->slow_seen_ns = UNKNOWN;
	trigger->saved_ns = now_ns;
}
