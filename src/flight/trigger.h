/* Decides when a slow I/O calls for a snapshot. Times count from the start of the recording. */
#pragma once

#include "ledger/request.h"

struct trigger {
	int64_t latency_ns, interval_ns;
	int64_t writeback_ns;		    /* how long a snapshot's writes may cause others */
	int64_t slow_from_ns, slow_seen_ns; /* of the I/O that fired it; UNKNOWN until one does */
	int64_t armed_ns;		    /* it does not fire before this */
	int64_t saved_ns;		    /* when the last snapshot was whole, or UNKNOWN */
};

struct trigger trigger_new(int64_t latency_ns, int64_t interval_ns, int64_t writeback_ns);

static inline bool trigger_is_armed(const struct trigger *trigger, int64_t now_ns)
{
	return trigger->latency_ns && !known(trigger->slow_seen_ns) && now_ns >= trigger->armed_ns;
}

/* Whether a request, which may still be in flight at now_ns, should fire an armed trigger. */
bool trigger_is_tripped_by(const struct trigger *trigger, const struct request *request,
			   int64_t now_ns);
void trigger_fire(struct trigger *trigger, const struct request *request, int64_t now_ns);
/* Its snapshot has been saved, or has failed. */
void trigger_rearm(struct trigger *trigger, int64_t now_ns);
