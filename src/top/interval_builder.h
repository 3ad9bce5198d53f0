/* Observes a recording, and cuts it into intervals. */
#pragma once

#include "capture/name_set.h"
#include "store/pipeline.h"
#include "top/interval.h"

#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
/* The name table may forget a name that has been idle for longer. */
#define LONGEST_INTERVAL_NS (60 * NS_PER_S)
#define MAX_INTERVAL_REQUESTS 2000000

/* An interval that is still being written. */
struct open_interval {
	struct interval *interval;
	struct store_writer *store;
	/* Its own, which ends with the interval: only so do open requests get their busy time. */
	struct pipeline pipeline;
	struct wait_sink waits; /* into the store */
	struct name_set used_names;
	int64_t request_count, wait_count, latest_ns;
};

struct interval_builder {
	int64_t interval_ns, max_requests;
	void *target;
	void (*deliver)(void *target, struct interval *interval); /* takes it over */
	int64_t wait_threshold_ns;				  /* UNKNOWN for no waits */
	/* The rest begins as zeros. */
	struct open_interval open;
	struct batch clipped; /* on its way into the open interval */
	struct batch later;   /* the requests that ended past it */
	/* It outlasts the intervals, as waits do, and puts each wait into the one that it ends in.
	 */
	struct pipeline wait_pipeline;
	wait_list sleepers;
	int64_t losses[LOSS_COUNT];
};

/* For a struct observer whose target is the builder. */
MUST_CHECK struct error *interval_builder_take(void *target, const struct name_table *names,
					       const struct batch *batch, bool is_last);
void interval_builder_free(struct interval_builder *builder);

/* An interval of no length, to try a query on before there is another. */
MUST_CHECK struct error *empty_interval(struct interval **result);
