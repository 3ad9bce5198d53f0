#include "store/segments.h"

#include <endian.h>

#include "store/trace.h"

#define MAX_LONGEST_NS (2 * MAX_TIME_NS)
/* Looking a merged request up takes as long as scanning so many rows. */
#define ROWS_PER_LOOKUP 64

#define SELECT_RUNS(run)                                                                    \
	"SELECT *, EXISTS (SELECT 1 FROM " run "_total WHERE " run " = first_io) FROM " run \
	" WHERE first_io BETWEEN ? AND ? ORDER BY first_io"

static struct error *append_run(const struct trace *trace, segment_list *runs, struct segment run)
{
	struct segment before = runs->count ? runs->items[runs->count - 1] :
					      (struct segment){ .last_ns = -MAX_TIME_NS };
	if (run.ids.first != before.ids.last + 1 || run.ids.last < run.ids.first ||
	    run.ids.last > trace->facts.last_ids[TABLE_DISK_IO] || run.first_ns < before.last_ns ||
	    run.last_ns < run.first_ns || run.last_ns > trace->facts.end_ns || run.longest_ns < 0 ||
	    run.longest_ns > MAX_LONGEST_NS)
		return trace_damaged(trace, "its totals are impossible");
	return vector_push(runs, run);
}

/* Those that begin within `ids`. They take their kind from `model`. */
static struct error *append_runs(const struct trace *trace, sqlite3_stmt *select,
				 struct id_range ids, struct segment model, segment_list *runs)
{
	sqlite3_reset(select);
	sqlite3_bind_int64(select, 1, ids.first);
	sqlite3_bind_int64(select, 2, ids.last);
	for (bool has_row;;) {
		TRY(trace_blame(trace, statement_step(select, &has_row)));
		if (!has_row)
			return NULL;
		model.ids = (struct id_range){ column_number(select, 0), column_number(select, 1) };
		model.first_ns = column_number(select, 2);
		model.last_ns = column_number(select, 3);
		model.longest_ns = column_number(select, 4);
		model.merged_count = column_number(select, 5);
		TRY(append_run(trace, runs, model));
		bool is_worth_reading =
			model.totals_hold_merged ||
			model.merged_count <= (model.ids.last - model.ids.first) / ROWS_PER_LOOKUP;
		runs->items[runs->count - 1].has_totals =
			is_worth_reading && sqlite3_column_int(select, 6);
	}
}

struct error *trace_list_rollups(struct trace *trace, enum part_handling parts,
				 segment_list *rollups)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *select = NULL;
	TRY(trace_blame(trace, database_prepare(trace->db, SELECT_RUNS("rollup"), &select)));
	struct segment model = { .is_rollup = true, .totals_hold_merged = parts == PARTS_IGNORED };
	return append_runs(trace, select, (struct id_range){ INT64_MIN, INT64_MAX }, model,
			   rollups);
}

static struct error *list_stored(struct trace *trace, const segment_list *rollups,
				 segment_list *segments)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *select = NULL;
	TRY(trace_blame(trace, database_prepare(trace->db, SELECT_RUNS("segment"), &select)));
	struct id_range between = { INT64_MIN };
	vector_for_each(rollup, rollups) {
		between.last = rollup->ids.first - 1;
		TRY(append_runs(trace, select, between, (struct segment){ 0 }, segments));
		TRY(append_run(trace, segments, *rollup));
		between.first = rollup->ids.last + 1;
	}
	between.last = INT64_MAX;
	return append_runs(trace, select, between, (struct segment){ 0 }, segments);
}

static struct error *note_longest(void *target, const struct io_row *names,
				  const struct total *total)
{
	(void)names;
	*(int64_t *)target = MIN(MAX(*(int64_t *)target, total->io_time_max_ns), MAX_LONGEST_NS);
	return NULL;
}

static struct error *note_start(void *target, const struct io_row *row)
{
	struct segment *segment = target;
	segment->first_ns = MIN(MAX(segment->first_ns, row->field[IO_TIME]), segment->last_ns);
	return NULL;
}

static struct error *note_age(void *target, const struct io_row *row)
{
	*(int64_t *)target =
		MIN(MAX(*(int64_t *)target, row->field[IO_SINCE_INIT]), MAX_LONGEST_NS);
	return NULL;
}

struct error *trace_list_segments(struct trace *trace, const segment_list *rollups,
				  segment_list *segments)
{
	TRY(list_stored(trace, rollups, segments));
	struct segment rest = { { 1, trace->facts.last_ids[TABLE_DISK_IO] },
				-MAX_TIME_NS,
				trace->facts.end_ns };
	if (segments->count)
		rest.ids.first = segments->items[segments->count - 1].ids.last + 1;
	if (rest.ids.first > rest.ids.last)
		return NULL;
	TRY(trace_scan(trace, &(struct scan){ BIT(IO_TIME), .first_id = rest.ids.first,
					      .last_id = rest.ids.first, .visit = note_start,
					      .target = &rest }));
	/* An unfinished request has no IO Time, and is stored at the trace's last instant. */
	struct segment end = { rest.ids, rest.last_ns, rest.last_ns };
	struct time_search search = { rest.ids, rest.last_ns };
	TRY(trace_find_times(trace, TABLE_DISK_IO, &search, 1));
	end.ids.first = search.found_id;
	rest.ids.last = search.found_id - 1;
	TRY(trace_scan_totals(trace, false, note_longest, &rest.longest_ns));
	TRY(trace_scan(trace, &(struct scan){ BIT(IO_SINCE_INIT), .first_id = end.ids.first,
					      .last_id = end.ids.last, .visit = note_age,
					      .target = &end.longest_ns }));
	TRY(vector_push(segments, rest));
	return vector_push(segments, end);
}

/* False if it is too long. */
static bool copy_blob(sqlite3_stmt *row, int column, void *to, size_t room)
{
	const void *blob = sqlite3_column_blob(row, column);
	size_t size = sqlite3_column_bytes(row, column);
	if (blob && size <= room)
		memcpy(to, blob, size);
	return size <= room;
}

static bool read_histograms(sqlite3_stmt *row, struct segment_total *total)
{
	int64_t first = column_number(row, AT_FIRST_STEP), range[AT_LATENCIES - AT_OFFSET_RANGE];
	for (size_t i = 0; i < ARRAY_SIZE(range); i++)
		range[i] = column_number(row, AT_OFFSET_RANGE + i);
	total->peak_depth = column_number(row, AT_PEAK_DEPTH);
	total->offsets = (struct offset_bitmap){ { range[0], range[1], range[2], range[3], range[4],
						   range[5], range[6] } };
	memset(total->latencies, 0, sizeof(total->latencies));
	if (!offset_range_is_sound(&total->offsets.range) ||
	    (uint64_t)total->peak_depth > UINT32_MAX || first < 0 || first > LATENCY_STEPS ||
	    !copy_blob(row, AT_LATENCIES, total->latencies + first,
		       (LATENCY_STEPS - first) * sizeof(*total->latencies)))
		return false;
	for (int step = 0; step < LATENCY_STEPS; step++)
		total->latencies[step] = le16toh(total->latencies[step]);
	return copy_blob(row, AT_OFFSET_BITS, total->offsets.bits, sizeof(total->offsets.bits));
}

struct error *trace_scan_segments(struct trace *trace, const segment_list *segments,
				  bool with_histograms, segment_visitor *visit, void *target)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *of_segment = NULL;
	AUTO(sqlite3_finalize) sqlite3_stmt *of_rollup = NULL;
	TRY(trace_blame(trace,
			database_prepare(trace->db, "SELECT * FROM segment_total WHERE segment = ?",
					 &of_segment)));
	TRY(trace_blame(
		trace,
		database_prepare(trace->db,
				 "SELECT * FROM rollup_total WHERE rollup = ? AND of_merged <= ?",
				 &of_rollup)));
	struct io_row names = { .meets_condition = true };
	struct segment_total total;
	vector_for_each(segment, segments) {
		sqlite3_stmt *select = segment->is_rollup ? of_rollup : of_segment;
		uint64_t row_count = segment->ids.last - segment->ids.first + 1;
		uint64_t counted = segment->totals_hold_merged ? 0 : segment->merged_count;
		sqlite3_reset(select);
		sqlite3_bind_int64(select, 1, segment->ids.first);
		if (segment->is_rollup)
			sqlite3_bind_int(select, 2, segment->totals_hold_merged);
		names.field[IO_TIME] = segment->first_ns;
		for (bool has_row;;) {
			TRY(trace_blame(trace, statement_step(select, &has_row)));
			if (!has_row)
				break;
			names.field[IO_CONTEXT] = column_number(select, AT_CONTEXT);
			total.total = total_of_row(select, AT_TOTAL + segment->is_rollup);
			if ((uint64_t)names.field[IO_CONTEXT] >= trace->facts.context_count ||
			    (uint64_t)total.total.count > row_count ||
			    (uint64_t)total.total.timed > row_count ||
			    (with_histograms && !read_histograms(select, &total)))
				return trace_damaged(trace, "its totals are impossible");
			counted += total.total.count;
			TRY(visit(target, &names, &total));
		}
		if (counted != row_count)
			return trace_damaged(trace, "its totals are impossible");
	}
	return NULL;
}
