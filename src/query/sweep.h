/*
 * Follows one disk's I/Os in flight backwards through time, for a pivot's intervals and for graphs.
 *
 * Rows are stored by completion. Going backwards, an I/O is added at its completion and leaves at
 * its init, so only those in flight are in memory. The caller cuts time into periods, such as
 * intervals or bars, and is stopped at each init and at the start of each period.
 */
#pragma once

#include "base/heap.h"
#include "base/numbers.h"
#include "ledger/busy_clock.h"

/* The group of an I/O that only shares the disk with the others. */
#define UNSELECTED (-1)

/* A request, or one part of a merged request. */
struct sweep_io {
	int64_t init_ns;
	double weight;	 /* its share of the request's bytes */
	int32_t group;	 /* the caller's own number, or UNSELECTED */
	bool is_request; /* and not a later part of one */
	/* For a caller that divides each I/O's stored busy time exactly. */
	int64_t left_ns;   /* not yet given to a period */
	double paid_to_ns; /* the reading of the clock up to which it has been given */
};

struct sweep {
	VECTOR(struct sweep_io) in_flight; /* a heap, with the latest init on top */
	struct busy_clock clock;	   /* reads 0 at the end of the period */
	int64_t now_ns;
	int64_t start_ns, end_ns; /* of the period; it ends where it was entered */
};

enum sweep_stop {
	SWEEP_DONE,
	SWEEP_INIT,
	SWEEP_PERIOD_START, /* the caller must enter the period before */
};

/* Enters the period from start_ns to end_ns, at its end. */
static inline void sweep_enter(struct sweep *sweep, int64_t start_ns, int64_t end_ns)
{
	sweep->start_ns = start_ns;
	sweep->now_ns = sweep->end_ns = end_ns;
	sweep->clock.reading = 0;
}

/* There must be no stop on the way. A time that has been passed already changes nothing. */
static inline void sweep_move(struct sweep *sweep, int64_t time_ns)
{
	time_ns = MIN(time_ns, sweep->now_ns);
	busy_clock_advance(&sweep->clock, sweep->now_ns - time_ns);
	sweep->now_ns = time_ns;
}

/* Goes back to the next stop, unless that is before limit_ns. At an init, *io is what left. */
static inline enum sweep_stop sweep_next(struct sweep *sweep, int64_t limit_ns, struct sweep_io *io)
{
	if (sweep->in_flight.count &&
	    sweep->in_flight.items[0].init_ns >= MAX(limit_ns, sweep->start_ns)) {
		sweep_move(sweep, sweep->in_flight.items[0].init_ns);
		*io = heap_pop(&sweep->in_flight, init_ns);
		sweep->clock.depth -= io->is_request;
		return SWEEP_INIT;
	}
	if (sweep->start_ns < limit_ns)
		return SWEEP_DONE;
	sweep_move(sweep, sweep->start_ns);
	return SWEEP_PERIOD_START;
}

/* Adds an I/O that is in flight at now_ns. A macro builds it in place: copying it stalls the CPU.
 */
#define sweep_add(sweep, ...)                              \
	((sweep)->clock.depth += (__VA_ARGS__).is_request, \
	 heap_push(&(sweep)->in_flight, init_ns, (__VA_ARGS__)))
