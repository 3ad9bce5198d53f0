/* Busy time, counted in the intervals in which it accrued. */
#pragma once

#include "query/groups.h"

/* Whether an I/O began before the interval, or the selected range, that holds its completion. */
static inline bool straddles(const struct pivot_pass *pass, const struct io_row *row)
{
	int64_t time_ns = row->field[IO_TIME], interval_ns = pass->plan->interval_ns;
	int64_t start_ns = time_ns >= pass->filter->to_ns ? pass->filter->to_ns :
			   interval_ns			  ? interval_start(time_ns, interval_ns) :
							    INT64_MIN;
	return (__int128)time_ns - row->field[IO_SINCE_INIT] < MAX(start_ns, pass->filter->from_ns);
}

/* Adds the busy time of the selected I/Os that straddle to the measures that are spread. */
MUST_CHECK struct error *spread_busy_time(const struct pivot_pass *pass, struct trace *trace,
					  struct map *groups);
