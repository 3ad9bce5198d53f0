#include "export/tracks.h"

#include "base/units.h"
#include "ledger/request.h"
#include "query/pivot.h"

/* With their arrows they stay under the 256 MB that a browser can read as one text. */
#define MAX_SLICES 400000

/* What a slice tells of itself. The second names it. */
static const char *const shown_columns[TABLE_COUNT] = {
	[TABLE_DISK_IO] =
		"io_id,io_type,process,path,kind,size,min_offset,io_time,queue_time,flags,error,state",
	[TABLE_FILE_IO] =
		"call_id,io_type,process,path,size,file_offset,elapsed_time,disk_time,result,state",
	[TABLE_IO_WAIT] =
		"wait_id,reason,process,path,disk,wait_time,culprit,culprit_path,culprit_work,relation,state",
};

struct selections {
	struct selection of[TABLE_COUNT];
};

static void selections_free(struct selections *selections)
{
	for (enum table_id table = 0; table < TABLE_COUNT; table++)
		selection_free(&selections->of[table]);
}

static struct error *select_from(enum table_id table, const struct selection *given,
				 struct selection *result)
{
	if (table == given->table)
		TRY(selection_copy(result, given));
	else
		*result = (struct selection){ given->from, given->to, .table = table };
	result->in_flight = true;
	for (int criterion = 0; table != given->table && criterion < CRITERION_COUNT; criterion++) {
		if (criterion == SELECT_TYPE || criterion == SELECT_REASON ||
		    criterion == SELECT_CULPRIT)
			continue;
		vector_for_each(pattern, &given->patterns[criterion].list)
			TRY(selection_add(result, criterion, *pattern));
	}
	return NULL;
}

/* Of every table, whatever the selection's names. */
static struct error *count_before(const struct source *source, int64_t time_ns, int64_t *count)
{
	*count = 0;
	for (enum table_id table = 0; table < TABLE_COUNT; table++) {
		int64_t id = 1;
		if (source->facts->has_tables[table])
			TRY(trace_find_time(source->trace, table, time_ns, &id));
		*count += id - 1;
	}
	return NULL;
}

/* Suggests the longest range from the selection's start that fits, with room for what is in flight.
 */
static struct error *refuse_size(const struct source *source, const struct tracks *tracks,
				 int64_t count)
{
	int64_t from_ms = tracks->from_ns / NS_PER_MS, fits_ms = from_ms + 1;
	int64_t before, within;
	TRY(count_before(source, from_ms * NS_PER_MS, &before));
	for (int64_t too_long_ms = tracks->to_ns / NS_PER_MS + 1; too_long_ms > fits_ms + 1;) {
		int64_t middle_ms = (fits_ms + too_long_ms) / 2;
		TRY(count_before(source, middle_ms * NS_PER_MS, &within));
		*(within - before > MAX_SLICES * 9 / 10 ? &too_long_ms : &fits_ms) = middle_ms;
	}
	return error_usage(
		"the timeline would have %s slices, and viewers open about %s; take a part of it, as with "
		"--from %.3f --to %.3f",
		format_count(count).text, format_count(MAX_SLICES).text, (double)from_ms / 1000,
		(double)fits_ms / 1000);
}

static struct error *check_size(struct dataset *dataset, const struct selections *selections,
				const struct tracks *tracks)
{
	const struct source *source = &dataset->sources.items[0];
	int64_t sum = 0;
	for (enum table_id table = 0; table < TABLE_COUNT; table++) {
		static const char *const measures[TABLE_COUNT] = { "requests", "count",
								   "reason:count" };
		int64_t count = 0;
		if (source->facts->has_tables[table])
			TRY(pivot_count(dataset, &selections->of[table], measures[table], &count));
		sum += count;
	}
	return sum > MAX_SLICES ? refuse_size(source, tracks, sum) : NULL;
}

struct collector {
	struct tracks *tracks;
	enum table_id table;
	int64_t earliest_ns, unfinished_word;
};

/* A request is one slice, however many parts it has. */
static void add_part(const struct export_columns *columns, const struct source *source,
		     const int64_t *values, struct slice *request)
{
	for (size_t i = 0; i < columns->count; i++) {
		int64_t *own = &request->values[i];
		if (columns->items[i]->traits & COLUMN_DIVIDED)
			*own = sum_of_known(*own, values[i]);
		else if (*own != values[i])
			*own = columns->items[i]->field.unit == UNIT_TEXT ? source->several_notes :
									    MIN(*own, values[i]);
	}
}

static struct error *add_slice(void *target, const struct source *source, const struct io_row *row)
{
	const struct collector *collector = target;
	struct tracks *tracks = collector->tracks;
	enum table_id table = collector->table;
	const struct export_columns *columns = &tracks->columns[table];
	/* A sum of brief waits has no place in time. */
	if (row_label(source, LABEL_STATE, row) == source->summed_word)
		return NULL;
	int64_t end_ns =
		MIN(MAX(row->field[IO_TIME], collector->earliest_ns), source->facts->end_ns);
	int64_t length_ns =
		MAX(row->field[IO_SINCE_INIT], table == TABLE_IO_WAIT ? row->field[WAIT_TIME] : 0);
	struct slice slice = {
		end_ns - MIN(MAX(length_ns, 0), end_ns - collector->earliest_ns),
		end_ns,
		row_label(source, table == TABLE_DISK_IO ? LABEL_DISK : LABEL_TID, row),
		table == TABLE_DISK_IO ? UNKNOWN : row_label(source, LABEL_PID, row),
		row_label(source, LABEL_PROCESS_NAME, row),
		row_label(source, LABEL_THREAD_NAME, row),
		.table = table,
		.is_unfinished = row_label(source, LABEL_STATE, row) == collector->unfinished_word,
	};
	for (size_t i = 0; i < columns->count; i++)
		slice.values[i] = column_value(columns->items[i], source, row);
	if (tracks->slices.count) {
		struct slice *last = &tracks->slices.items[tracks->slices.count - 1];
		if (last->table == table && last->values[0] == slice.values[0]) {
			add_part(columns, source, slice.values, last);
			return NULL;
		}
	}
	return vector_push(&tracks->slices, slice);
}

static struct error *add_table(struct dataset *dataset, const struct selection *selection,
			       struct collector collector)
{
	struct export_columns *columns = &collector.tracks->columns[collector.table];
	TRY(export_choose_columns(collector.table,
				  &(struct export_options){ shown_columns[collector.table] },
				  columns));
	TRY(pool_add(&dataset->texts, io_state_names[STATE_UNFINISHED],
		     &collector.unfinished_word));
	struct needs needs = columns->needs;
	needs.fields |= BIT(IO_TIME) | BIT(IO_SINCE_INIT);
	needs.labels |= BIT(LABEL_STATE) | BIT(LABEL_DISK) | BIT(LABEL_PID) | BIT(LABEL_TID) |
			BIT(LABEL_PROCESS_NAME) | BIT(LABEL_THREAD_NAME);
	return export_scan(dataset, selection, needs,
			   &(struct export_visitor){ &collector, add_slice });
}

static int compare_owners(const struct slice *a, const struct slice *b)
{
	if ((a->table == TABLE_DISK_IO) != (b->table == TABLE_DISK_IO))
		return a->table == TABLE_DISK_IO ? -1 : 1;
	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->owner, b->owner);
}

/* A slice comes before those that it may hold. */
static int compare_slices(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;
	int order = compare_owners(a, b);
	if (!order)
		order = a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns) :
						     COMPARE(b->end_ns, a->end_ns);
	if (!order)
		order = a->table != b->table ? COMPARE(a->table, b->table) :
					       COMPARE(a->values[0], b->values[0]);
	return order;
}

/* Viewers draw a slice within another as its child. Only a wait within a call is that. */
static bool take_lane(struct slice_lane *lane, const struct slice *slice)
{
	/* Chromium compares ends to the microsecond, and would nest what ends just after. */
	if (lane->outer_end_ns < slice->start_ns &&
	    lane->outer_end_ns < slice->end_ns - NS_PER_US) {
		lane->outer_end_ns = slice->end_ns;
		lane->holds_call = slice->table == TABLE_FILE_IO;
		return true;
	}
	if (slice->table != TABLE_IO_WAIT || !lane->holds_call ||
	    slice->end_ns > lane->outer_end_ns || slice->start_ns <= lane->inner_end_ns)
		return false;
	lane->inner_end_ns = slice->end_ns;
	return true;
}

static struct error *assign_lanes(struct tracks *tracks)
{
	size_t first_lane = 0;
	vector_for_each(slice, &tracks->slices) {
		if (slice > tracks->slices.items && compare_owners(slice - 1, slice))
			first_lane = tracks->lanes.count;
		for (slice->lane = first_lane;; slice->lane++) {
			if (slice->lane == tracks->lanes.count)
				TRY(vector_push(&tracks->lanes,
						(struct slice_lane){ slice,
								     slice->lane - first_lane,
								     INT64_MIN, INT64_MIN }));
			if (take_lane(&tracks->lanes.items[slice->lane], slice))
				break;
		}
	}
	return NULL;
}

static struct error *find_wait_links(struct trace *trace, struct tracks *tracks)
{
	AUTO_VECTOR VECTOR(int64_t) ids = { 0 };
	vector_for_each(slice, &tracks->slices) {
		if (slice->table == TABLE_IO_WAIT)
			TRY(vector_push(&ids, slice->values[0]));
	}
	return ids.count ? trace_links_of_rows(trace, TABLE_IO_WAIT, ids.items, ids.count,
					       &tracks->wait_links) :
			   NULL;
}

struct error *tracks_make(struct dataset *dataset, const struct selection *selection,
			  int64_t earliest_ns, struct tracks *tracks)
{
	const struct source *source = &dataset->sources.items[0];
	AUTO_FILTERS struct filters filters = { 0 };
	TRY(filters_make(dataset, selection, &filters));
	tracks->from_ns = MIN(MAX(filters.list.items->from_ns, 0), source->facts->end_ns);
	tracks->to_ns = MIN(filters.list.items->to_ns, source->facts->end_ns);
	__attribute__((cleanup(selections_free))) struct selections selections = { 0 };
	for (enum table_id table = 0; table < TABLE_COUNT; table++)
		TRY(select_from(table, selection, &selections.of[table]));
	TRY(check_size(dataset, &selections, tracks));
	for (enum table_id table = 0; table < TABLE_COUNT; table++) {
		if (source->facts->has_tables[table])
			TRY(add_table(dataset, &selections.of[table],
				      (struct collector){ tracks, table, earliest_ns }));
	}
	TRY(find_wait_links(source->trace, tracks));
	vector_sort(&tracks->slices, compare_slices);
	return assign_lanes(tracks);
}

void tracks_free(struct tracks *tracks)
{
	vector_free(&tracks->slices);
	vector_free(&tracks->lanes);
	vector_free(&tracks->wait_links);
}
