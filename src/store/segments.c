#include "store/segments.h"

#include <endian.h>

#include "store/trace.h"

#define MIN_SECOND_ROWS 1024
#define MAX_LONGEST_NS (2 * MAX_TIME_NS)
#define MAX_CONTEXTS (MAX_SEGMENT_ROWS / ROWS_PER_TOTAL)

/* The columns of segment_total. */
enum {
	AT_SEGMENT,
	AT_CONTEXT,
	AT_TOTAL,
	AT_PEAK_DEPTH = AT_TOTAL + TOTAL_COLUMNS,
	AT_FIRST_STEP,
	AT_OFFSET_RANGE,
	AT_LATENCIES = AT_OFFSET_RANGE + 7,
	AT_OFFSET_BITS,
};

struct error *segment_writer_open(struct segment_writer *writer, sqlite3 *db)
{
	TRY(database_prepare(db, "INSERT INTO segment VALUES (?,?,?,?,?)", &writer->put_segment));
	TRY(database_prepare(
		db, "INSERT INTO segment_total VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
		&writer->put_total));
	return database_prepare(db,
				"DELETE FROM segment_total WHERE segment = "
				"(SELECT max(first_io) FROM segment WHERE first_io <= ?)",
				&writer->delete_totals);
}

void segment_writer_close(struct segment_writer *writer)
{
	sqlite3_finalize(TAKE(writer->put_segment));
	sqlite3_finalize(TAKE(writer->put_total));
	sqlite3_finalize(TAKE(writer->delete_totals));
	vector_free(&writer->sums);
}

static struct error *write_sums(struct segment_writer *writer, struct context_sums *sums)
{
	int first = 0, end = LATENCY_STEPS;
	while (first < end && !sums->latencies[first])
		first++;
	while (first < end && !sums->latencies[end - 1])
		end--;
	for (int step = first; step < end; step++)
		sums->latencies[step] = htole16(sums->latencies[step]);
	struct offset_bitmap offsets;
	size_t offset_bytes = column_as_bitmap(&sums->offsets, &offsets);
	const struct offset_range *range = &offsets.range;
	sqlite3_stmt *put = writer->put_total;
	sqlite3_bind_blob(put, 1 + AT_LATENCIES, sums->latencies + first,
			  (end - first) * (int)sizeof(*sums->latencies), SQLITE_STATIC);
	sqlite3_bind_blob(put, 1 + AT_OFFSET_BITS, offsets.bits, offset_bytes, SQLITE_STATIC);
	return STATEMENT_RUN(put, SQL_NUMBER(writer->open.ids.first), SQL_NUMBER(sums->context),
			     SQL_TOTAL(&sums->total), SQL_NUMBER(sums->peak_depth),
			     SQL_NUMBER(first), SQL_NUMBER(range->count),
			     SQL_NUMBER(range->min_bytes), SQL_NUMBER(range->max_bytes),
			     SQL_NUMBER(range->first_id), SQL_NUMBER(range->last_id),
			     SQL_NUMBER(range->first_bytes), SQL_NUMBER(range->last_bytes));
}

struct error *segment_writer_finish(struct segment_writer *writer)
{
	struct segment *open = &writer->open;
	if (!open->ids.first)
		return NULL;
	TRY(STATEMENT_RUN(writer->put_segment, SQL_NUMBER(open->ids.first),
			  SQL_NUMBER(open->ids.last), SQL_NUMBER(open->first_ns),
			  SQL_NUMBER(open->last_ns), SQL_NUMBER(open->longest_ns)));
	size_t row_count = open->ids.last - open->ids.first + 1;
	if (open->has_totals &&
	    (writer->sums.count + writer->merged_count) * ROWS_PER_TOTAL <= row_count) {
		vector_for_each(sums, &writer->sums)
			TRY(write_sums(writer, sums));
	}
	open->ids.first = 0;
	writer->sums.count = writer->merged_count = 0;
	return NULL;
}

/* Leaves *sums NULL if the segment has too many contexts. */
static struct error *find_sums(struct segment_writer *writer, uint32_t context,
			       struct context_sums **sums)
{
	uint8_t *place = &writer->places[context % ARRAY_SIZE(writer->places)];
	if (*place >= writer->sums.count || writer->sums.items[*place].context != context) {
		for (*place = 0;
		     *place < writer->sums.count && writer->sums.items[*place].context != context;)
			++*place;
		if (*place == MAX_CONTEXTS)
			return NULL;
		if (*place == writer->sums.count)
			TRY(vector_push(&writer->sums,
					(struct context_sums){ context, empty_total }));
	}
	*sums = &writer->sums.items[*place];
	return NULL;
}

static struct error *end_segment_if_due(struct segment_writer *writer, int64_t id, int64_t time_ns)
{
	bool is_due = id - writer->open.ids.first >= MAX_SEGMENT_ROWS;
	if (time_ns >= writer->second_end_ns) {
		writer->second_end_ns = time_ns - time_ns % NS_PER_S + NS_PER_S;
		if (id - writer->second_first_id >= MIN_SECOND_ROWS) {
			writer->second_first_id = id;
			is_due = true;
		}
	}
	return is_due ? segment_writer_finish(writer) : NULL;
}

struct error *segment_writer_add(struct segment_writer *writer, const int64_t *values,
				 const struct total *total)
{
	int64_t id = values[IO_ID], since_init_ns = values[IO_SINCE_INIT];
	struct segment *open = &writer->open;
	TRY(end_segment_if_due(writer, id, values[IO_TIME]));
	if (!open->ids.first)
		*open = (struct segment){ { id }, values[IO_TIME], .has_totals = true };
	open->ids.last = id;
	open->last_ns = values[IO_TIME];
	open->longest_ns = MAX(open->longest_ns, since_init_ns);
	writer->merged_count += !total;
	if (!total || !open->has_totals)
		return NULL;
	struct context_sums *sums = NULL;
	TRY(find_sums(writer, values[IO_CONTEXT], &sums));
	/* The totals have no place for the time in flight of an unfinished request. */
	if (!sums || (known(values[IO_BUSY]) && !total->timed)) {
		open->has_totals = false;
		return NULL;
	}
	total_add(&sums->total, total);
	sums->peak_depth = MAX(sums->peak_depth, depth_at_completion(values));
	if (since_init_ns >= 0)
		sums->latencies[latency_step(since_init_ns)]++;
	column_add(&sums->offsets, id, values[IO_OFFSET], values[IO_SIZE], 0);
	return NULL;
}

struct error *segment_writer_void(struct segment_writer *writer, int64_t io_id)
{
	if (!writer->open.ids.first || io_id < writer->open.ids.first)
		return STATEMENT_RUN(writer->delete_totals, SQL_NUMBER(io_id));
	writer->open.has_totals = false;
	return NULL;
}

struct segment_lister {
	const struct trace *trace;
	segment_list *segments;
};

static struct error *take_segment(void *target, sqlite3_stmt *row)
{
	const struct segment_lister *lister = target;
	const struct trace_facts *facts = &lister->trace->facts;
	segment_list *segments = lister->segments;
	struct segment before = segments->count ? segments->items[segments->count - 1] :
						  (struct segment){ .last_ns = -MAX_TIME_NS };
	struct segment segment = {
		{ column_number(row, 0), column_number(row, 1) },
		column_number(row, 2),
		column_number(row, 3),
		column_number(row, 4),
		sqlite3_column_int(row, 5),
	};
	if (segment.ids.first != before.ids.last + 1 || segment.ids.last < segment.ids.first ||
	    segment.ids.last > facts->last_ids[TABLE_DISK_IO] ||
	    segment.first_ns < before.last_ns || segment.last_ns < segment.first_ns ||
	    segment.last_ns > facts->end_ns || segment.longest_ns < 0 ||
	    segment.longest_ns > MAX_LONGEST_NS)
		return trace_damaged(lister->trace, "its totals are impossible");
	return vector_push(segments, segment);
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

struct error *trace_list_segments(struct trace *trace, segment_list *segments)
{
	TRY(trace_each_row(
		trace,
		"SELECT *, EXISTS (SELECT 1 FROM segment_total WHERE segment = first_io) "
		"FROM segment ORDER BY first_io",
		take_segment, &(struct segment_lister){ trace, segments }));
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
	AUTO(sqlite3_finalize) sqlite3_stmt *select = NULL;
	TRY(trace_blame(trace,
			database_prepare(trace->db, "SELECT * FROM segment_total WHERE segment = ?",
					 &select)));
	struct io_row names = { .meets_condition = true };
	struct segment_total total;
	vector_for_each(segment, segments) {
		sqlite3_reset(select);
		sqlite3_bind_int64(select, 1, segment->ids.first);
		names.field[IO_TIME] = segment->first_ns;
		for (bool has_row;;) {
			TRY(trace_blame(trace, statement_step(select, &has_row)));
			if (!has_row)
				break;
			names.field[IO_CONTEXT] = column_number(select, AT_CONTEXT);
			total.total = total_of_row(select, AT_TOTAL);
			if ((uint64_t)names.field[IO_CONTEXT] >= trace->facts.context_count ||
			    (uint64_t)total.total.count > MAX_SEGMENT_ROWS ||
			    (uint64_t)total.total.timed > MAX_SEGMENT_ROWS ||
			    (with_histograms && !read_histograms(select, &total)))
				return trace_damaged(trace, "its totals are impossible");
			TRY(visit(target, &names, &total));
		}
	}
	return NULL;
}
