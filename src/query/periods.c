#include "query/periods.h"

#include "store/reader.h"

/* Searching for the rows near a bound takes about as long as scanning so many. */
#define ROWS_PER_BOUND 2048

static struct error *append_ids(id_ranges *ranges, struct id_range ids)
{
	if (ids.first > ids.last)
		return NULL;
	if (!ranges->count || ids.first > ranges->items[ranges->count - 1].last + 1)
		return vector_push(ranges, ids);
	struct id_range *last = &ranges->items[ranges->count - 1];
	last->last = MAX(last->last, ids.last);
	return NULL;
}

static bool is_undivided(const struct segment *segment, const struct periods *periods)
{
	return bound_at_or_before(periods, segment->last_ns) <= segment->first_ns;
}

static bool lies_within(const struct segment *segment, const struct periods *periods)
{
	return segment->first_ns >= periods->from_ns && segment->last_ns < periods->to_ns;
}

struct error *list_segments_for(struct trace *trace, const struct periods *periods,
				enum part_handling parts, segment_list *segments)
{
	AUTO_VECTOR segment_list rollups = { 0 };
	TRY(trace_list_rollups(trace, parts, &rollups));
	size_t kept = 0;
	vector_for_each(rollup, &rollups) {
		if (is_undivided(rollup, periods) &&
		    (rollup->has_totals || !lies_within(rollup, periods)))
			rollups.items[kept++] = *rollup;
	}
	rollups.count = kept;
	return trace_list_segments(trace, &rollups, segments);
}

struct error *divide_rows(const segment_list *segments, struct id_range ids,
			  const struct periods *periods, struct row_division *division)
{
	int64_t next_id = ids.first;
	vector_for_each(segment, segments) {
		if (!segment->has_totals || segment->ids.first < ids.first ||
		    segment->ids.last > ids.last || !lies_within(segment, periods) ||
		    !is_undivided(segment, periods))
			continue;
		TRY(append_ids(&division->scanned,
			       (struct id_range){ next_id, segment->ids.first - 1 }));
		if (!segment->totals_hold_merged)
			TRY(append_ids(&division->merged_scanned, segment->ids));
		TRY(vector_push(&division->totalled, *segment));
		next_id = segment->ids.last + 1;
	}
	return append_ids(&division->scanned, (struct id_range){ next_id, ids.last });
}

struct error *scan_untotalled_rows(struct trace *trace, const struct row_division *division,
				   struct scan scan)
{
	scan.within = &division->scanned;
	TRY(trace_scan(trace, &scan));
	scan.within = &division->merged_scanned;
	scan.only_merged = true;
	return trace_scan(trace, &scan);
}

void row_division_free(struct row_division *division)
{
	vector_free(&division->totalled);
	vector_free(&division->merged_scanned);
	vector_free(&division->scanned);
}

static struct error *add_windows(const struct segment *segment, const struct periods *periods,
				 struct windows *windows)
{
	int64_t longest_ns = segment->longest_ns;
	int64_t searches_left = (segment->ids.last - segment->ids.first + 1) / ROWS_PER_BOUND;
	for (int64_t bound_ns = bound_at_or_before(periods, segment->last_ns);
	     bound_ns > segment->first_ns - longest_ns;
	     bound_ns = bound_at_or_before(periods, bound_ns - 1)) {
		struct window window = { bound_ns - longest_ns,
					 MIN(bound_ns + longest_ns, segment->last_ns) };
		if (segment->ids.last - segment->ids.first < ROWS_PER_BOUND)
			window.to_ns = segment->last_ns;
		/* This one stands for all the earlier bounds too. */
		bool is_last = bound_ns <= segment->first_ns || !searches_left--;
		if (is_last)
			window.from_ns = MAX(segment->first_ns, periods->from_ns) - longest_ns;
		TRY(vector_push(&windows->list, window));
		if (is_last)
			break;
	}
	return NULL;
}

static int compare_windows(const void *left, const void *right)
{
	return COMPARE(((const struct window *)left)->from_ns,
		       ((const struct window *)right)->from_ns);
}

static void join_windows(struct windows *windows, struct window limits)
{
	vector_sort(&windows->list, compare_windows);
	size_t kept = 0;
	vector_for_each(window, &windows->list) {
		struct window clipped = { MAX(window->from_ns, limits.from_ns),
					  MIN(window->to_ns, limits.to_ns) };
		struct window *last = kept ? &windows->list.items[kept - 1] : NULL;
		if (last && clipped.from_ns <= last->to_ns)
			last->to_ns = MAX(last->to_ns, clipped.to_ns);
		else if (clipped.from_ns <= clipped.to_ns)
			windows->list.items[kept++] = clipped;
	}
	windows->list.count = kept;
}

/* How many windows have begun by then. */
static size_t windows_begun(const struct windows *windows, int64_t time_ns)
{
	size_t low = 0, high = windows->list.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (windows->list.items[middle].from_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A search among no ids gives the first of them at once. */
static struct time_search search_within(const struct segment *segment, int64_t time_ns)
{
	struct id_range ids = segment->ids;
	if (time_ns <= segment->first_ns)
		ids.last = ids.first - 1;
	else if (time_ns > segment->last_ns)
		ids.first = ids.last + 1;
	return (struct time_search){ ids, time_ns };
}

struct error *windows_find(struct trace *trace, const segment_list *segments,
			   const struct periods *periods, bool clips, struct windows *windows)
{
	vector_for_each(segment, segments)
		TRY(add_windows(segment, periods, windows));
	join_windows(windows, clips ? (struct window){ periods->from_ns, periods->to_ns } :
				      (struct window){ INT64_MIN, INT64_MAX });
	if (!windows->list.count)
		return NULL;
	AUTO_VECTOR VECTOR(struct time_search) searches = { 0 };
	vector_for_each(segment, segments) {
		size_t first = windows_begun(windows, segment->first_ns);
		size_t end = windows_begun(windows, segment->last_ns);
		for (size_t i = first - !!first; i < end; i++) {
			const struct window *window = &windows->list.items[i];
			int64_t after_ns = window->to_ns + segment->longest_ns + 1;
			TRY(vector_push(&searches, search_within(segment, window->from_ns)));
			TRY(vector_push(&searches, search_within(segment, after_ns)));
		}
	}
	TRY(trace_find_times(trace, TABLE_DISK_IO, searches.items, searches.count));
	for (size_t i = 0; i < searches.count; i += 2)
		TRY(append_ids(&windows->rows,
			       (struct id_range){ searches.items[i].found_id,
						  searches.items[i + 1].found_id - 1 }));
	return NULL;
}

struct flight_search {
	int64_t time_ns, last_id;
};

static struct error *note_in_flight(void *target, const struct io_row *row)
{
	struct flight_search *search = target;
	if (row_begins_before(row, search->time_ns))
		search->last_id = MAX(search->last_id, row->field[IO_ID]);
	return NULL;
}

struct error *find_last_in_flight(struct trace *trace, enum table_id table, int64_t time_ns,
				  int64_t *last_id)
{
	struct flight_search search = { time_ns, *last_id };
	struct scan scan = { BIT(IO_TIME) | BIT(IO_SINCE_INIT),
			     .first_id = *last_id + 1,
			     .last_id = trace_facts(trace)->last_ids[table],
			     .visit = note_in_flight,
			     .target = &search,
			     .table = table };
	AUTO_WINDOWS struct windows windows = { 0 };
	if (scan.first_id > scan.last_id)
		return NULL;
	if (trace_tables[table].has_totals) {
		const struct periods instant = { time_ns, time_ns };
		AUTO_VECTOR segment_list segments = { 0 };
		TRY(list_segments_for(trace, &instant, PARTS_IGNORED, &segments));
		TRY(windows_find(trace, &segments, &instant, false, &windows));
		scan.within = &windows.rows;
	}
	TRY(trace_scan(trace, &scan));
	*last_id = search.last_id;
	return NULL;
}

bool windows_cover(const struct windows *windows, struct window time)
{
	size_t begun = windows_begun(windows, time.from_ns);
	return begun && time.to_ns <= windows->list.items[begun - 1].to_ns;
}

void windows_free(struct windows *windows)
{
	vector_free(&windows->list);
	vector_free(&windows->rows);
}
