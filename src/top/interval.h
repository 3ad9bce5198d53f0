/* One interval of a live recording, as a small trace in memory. */
#pragma once

#include "ledger/loss.h"
#include "query/health.h"
#include "query/pivot.h"

/* A request that has been in flight this long is worth a warning. */
#define STUCK_NS (500 * NS_PER_MS)

struct stuck_rows {
	int64_t count;
	int64_t oldest_ns;
	char oldest[200]; /* such as "write on sda by dd (12)", or "lock wait by dd (12)" */
};

struct interval {
	/* Requests still in flight lie at to_ns: they add to the busy time, and to nothing else. */
	struct dataset *dataset;
	int64_t from_ns, to_ns; /* since the recording began */
	int64_t unix_ns;	/* the wall clock at from_ns */
	bool is_cut_short;	/* to bound memory */
	int64_t losses[LOSS_COUNT], earlier_losses[LOSS_COUNT];
	int64_t skipped; /* intervals just before this one that nobody took in time */
	struct stuck_rows stuck, asleep; /* requests and waits, at to_ns */
	struct interval *next;		 /* in a queue */
};

void interval_free(struct interval *interval);
DEFINE_CLEANUP(struct interval *, interval_free)

/* As pivot_make(), over just the interval's range of time. */
MUST_CHECK struct error *interval_pivot(const struct interval *interval,
					const struct selection *selection,
					const struct arrangement *arrangement, bool for_people,
					struct pivot **result);

/* Adds a sentence for each reason to doubt the figures of a table, or to worry. */
MUST_CHECK struct error *interval_warnings(const struct interval *interval, enum table_id table,
					   struct remarks *remarks);
/* Adds one about losses in the intervals before it, if there were any. */
MUST_CHECK struct error *interval_earlier_losses(const struct interval *interval,
						 struct remarks *remarks);
