/*
 * One disk's requests in flight, fed with inits and completions in order of time.
 *
 * Requests that begin at the same instant are ranked by io_id, that is, by when they complete. So
 * until then they are alike, and a request needs no identity here beyond its init time.
 */
#pragma once

#include "base/vector.h"
#include "ledger/busy_clock.h"
#include "ledger/sink.h"

/* The requests that began at one instant. */
struct init_group {
	fine_ns clock_at_init;
	int64_t init_ns;
	int64_t completions_at_init;
	uint32_t ahead;	    /* qd_init of the next member to complete */
	uint32_t in_flight; /* members */
	uint32_t tree_sum;  /* a Fenwick tree over in_flight */
};

struct queue {
	VECTOR(struct init_group) groups; /* by init time; emptied ones linger */
	struct busy_clock clock;
	int64_t now_ns, last_completion_ns;
	int64_t completions;
	fine_ns remainder; /* busy time that rounding has kept from every row so far */
};

MUST_CHECK struct error *queue_begin(struct queue *queue, int64_t init_ns);
/* Fills all of `derived` but the seek distance. The request must have begun. */
void queue_complete(struct queue *queue, int64_t init_ns, int64_t complete_ns,
		    struct derived *derived);
/* Drops the busy time that has accrued until now_ns. */
void queue_restart_busy(struct queue *queue, int64_t now_ns);

MUST_CHECK struct error *queue_copy(struct queue *copy, const struct queue *queue);
void queue_free(struct queue *queue);
