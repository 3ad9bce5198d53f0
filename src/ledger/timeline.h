/* One disk's inits and issues, which become known out of order, played in order of time. */
#pragma once

#include "ledger/queue.h"

/* What a request does to its disk before it completes. An event that it lacks is UNKNOWN. */
struct disk_events {
	int64_t init_ns;  /* it joins the queue */
	int64_t issue_ns; /* it moves the head */
	int64_t offset_bytes, size_bytes;
};

/* Leaves out the events that a request of this type and state does not have. */
static inline struct disk_events disk_events_of(enum io_type io_type, enum io_state state,
						struct disk_events events)
{
	if (state == STATE_PARTIAL)
		events.init_ns = UNKNOWN;
	if ((io_type != IO_READ && io_type != IO_WRITE) || !known(events.offset_bytes) ||
	    !known(events.size_bytes))
		events.issue_ns = UNKNOWN;
	return events;
}

struct issue {
	struct disk_events events;
	int64_t *seek_bytes; /* receives the result */
};

struct timeline {
	struct queue queue;
	int64_t head_bytes; /* the end of the last read or write issued */
	VECTOR(int64_t) inits;
	VECTOR(struct issue) issues;
	size_t inits_played, issues_played;
};

/* Schedules those of the events that lie past after_ns. */
MUST_CHECK struct error *timeline_expect(struct timeline *timeline,
					 const struct disk_events *events, int64_t after_ns,
					 int64_t *seek_bytes);
/* Undoes timeline_expect() for the events not yet played. */
void timeline_withdraw(struct timeline *timeline, int64_t init_ns, const int64_t *seek_bytes);

/* Must come between scheduling and playing. */
MUST_CHECK struct error *timeline_sort(struct timeline *timeline);
MUST_CHECK struct error *timeline_play_to(struct timeline *timeline, int64_t time_ns);
/*
 * Plays up to a row's time, and fills its queue columns, service and busy time. init_ns is
 * UNKNOWN for a row that is not in the queue.
 */
MUST_CHECK struct error *timeline_derive(struct timeline *timeline, int64_t init_ns,
					 int64_t time_ns, enum io_state state,
					 struct derived *derived);

void timeline_free(struct timeline *timeline);
