/* Everything that the graphs show, binned in one pass over the selected range of time. */
#pragma once

#include "query/bins.h"
#include "query/lanes.h"

#define MAX_GRAPHED_DISKS 8

struct graph_request {
	const struct selection *selection;
	/* Any may be NULL. An I/O takes the first series that it meets. */
	const struct predicate *series[OTHER_SERIES];
	const struct predicate *highlight;
	size_t max_columns;
	struct lane_request lanes;
};

struct graphs {
	int64_t from_ns, to_ns;
	int64_t column_ns;
	size_t column_count, bar_count;
	bool has_highlight;		/* otherwise every I/O is in a highlighted layer */
	VECTOR(struct disk_bins) disks; /* those with the most I/Os, in that order */
	size_t left_out_disks;
	struct lanes lanes;
	VECTOR(struct mark) marks; /* within the range */
	struct pool texts;
};

/* Of a dataset of one trace. The result does not refer to it. */
MUST_CHECK struct error *graphs_make(struct dataset *dataset, const struct graph_request *request,
				     struct graphs **result);
void graphs_free(struct graphs *graphs);
DEFINE_CLEANUP(struct graphs *, graphs_free)

static inline int64_t bar_start_ns(const struct graphs *graphs, size_t bar)
{
	return MIN(graphs->from_ns + (int64_t)bar * COLUMNS_PER_BAR * graphs->column_ns,
		   graphs->to_ns);
}

/* For each nanosecond of the bar: utilization, mean queue depth, I/Os or bytes. */
static inline double bar_rate(const struct graphs *graphs, const struct disk_bins *disk, size_t bar,
			      enum amount amount, int layer)
{
	return MAX(disk->bars[bar].amounts[amount][layer], 0) /
	       (double)(bar_start_ns(graphs, bar + 1) - bar_start_ns(graphs, bar));
}
