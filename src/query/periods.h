/*
 * Spares a query by time most of its rows. Time is cut into periods, such as intervals or a graph's
 * bars. A segment that lies within one is read from its totals, and the I/Os that straddle a bound
 * are looked for only near it.
 */
#pragma once

#include "store/segments.h"

struct periods {
	int64_t from_ns, to_ns; /* the first bound and the last */
	/* The latest bound at or before an instant that lies between those. */
	int64_t (*start_ns)(const void *target, int64_t time_ns);
	const void *target;
};

static inline int64_t bound_at_or_before(const struct periods *periods, int64_t time_ns)
{
	if (time_ns >= periods->to_ns)
		return periods->to_ns;
	return time_ns < periods->from_ns ? INT64_MIN : periods->start_ns(periods->target, time_ns);
}

/* As trace_list_segments(), with the rollups that no bound divides. */
MUST_CHECK struct error *list_segments_for(struct trace *trace, const struct periods *periods,
					   enum part_handling parts, segment_list *segments);

struct row_division {
	segment_list totalled;
	id_ranges merged_scanned; /* where the totals leave out the merged requests */
	id_ranges scanned;
};

MUST_CHECK struct error *divide_rows(const segment_list *segments, struct id_range ids,
				     const struct periods *periods, struct row_division *division);
/* Visits the rows that the totals of the division's segments leave out. */
MUST_CHECK struct error *
scan_untotalled_rows(struct trace *trace, const struct row_division *division, struct scan scan);
void row_division_free(struct row_division *division);
#define AUTO_DIVISION __attribute__((cleanup(row_division_free)))

struct window {
	int64_t from_ns, to_ns; /* both included */
};

/* Where I/Os may straddle a bound, from their inits to their completions. */
struct windows {
	VECTOR(struct window) list; /* in order, and apart */
	id_ranges rows;		    /* all that were in flight in any, and some more */
};

/* With `clips`, the windows end at the first bound and the last. */
MUST_CHECK struct error *windows_find(struct trace *trace, const segment_list *segments,
				      const struct periods *periods, bool clips,
				      struct windows *windows);
/* Raises *last_id, the last row before an instant, to the last that was in flight then. */
MUST_CHECK struct error *find_last_in_flight(struct trace *trace, enum table_id table,
					     int64_t time_ns, int64_t *last_id);
bool windows_cover(const struct windows *windows, struct window time);
void windows_free(struct windows *windows);
#define AUTO_WINDOWS __attribute__((cleanup(windows_free)))
