/* The waits of the threads that stalled longest, binned by time: a lane for each thread. */
#pragma once

#include "query/selection.h"

struct lane_request {
	const struct selection *selection; /* of waits; NULL for no lanes */
	const struct predicate *highlight; /* may be NULL */
	size_t max_lanes;
};

struct time_columns {
	int64_t from_ns, to_ns, column_ns;
	size_t count;
};

struct lane_cell {
	int64_t asleep_ns;
	/* Of its longest wait, among the highlighted if there are any. The id is 0 for none. */
	int64_t wait_id, wait_ns;
	uint8_t reason;
	bool is_highlighted;
};

struct lane {
	char *label; /* NULL for the last, if that holds all the other threads */
	struct lane_cell *cells;
};

struct lanes {
	VECTOR(struct lane) list; /* by their longest waits */
	size_t other_count;	  /* of threads in the last */
	bool is_wanted;		  /* and the trace records waits */
};

/* Waits under the threshold have no times of their own, and are left out. */
MUST_CHECK struct error *lanes_make(struct dataset *dataset, const struct lane_request *request,
				    struct time_columns columns, struct lanes *lanes);
void lanes_free(struct lanes *lanes);
