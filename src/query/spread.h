/* Busy time, counted in the intervals in which it accrued. */
#pragma once

#include "query/groups.h"

/*
 * Periods end at the bounds of intervals, of phases if rows are by mark, and of the selected
 * range. This is the start of the one that holds an instant.
 */
static inline int64_t period_start(const struct pivot_pass *pass, int64_t time_ns)
{
	const struct filter *filter = pass->filter;
	if (time_ns >= filter->to_ns)
		return filter->to_ns;
	if (time_ns < filter->from_ns)
		return INT64_MIN;
	int64_t start_ns = filter->from_ns;
	if (pass->plan->interval_ns)
		start_ns = MAX(start_ns, interval_start(time_ns, pass->plan->interval_ns));
	if (!pass->plan->by_mark)
		return start_ns;
	return MAX(start_ns, phase_start_ns(filter->source, phase_at(filter->source, time_ns)));
}

/* Whether an I/O began before the period that holds its completion. */
static inline bool straddles(const struct pivot_pass *pass, const struct io_row *row)
{
	int64_t time_ns = row->field[IO_TIME];
	return (__int128)time_ns - row->field[IO_SINCE_INIT] < period_start(pass, time_ns);
}

/* Adds the busy time of the selected I/Os that straddle to the measures that are spread. */
MUST_CHECK struct error *spread_busy_time(const struct pivot_pass *pass, struct trace *trace,
					  struct map *groups);
