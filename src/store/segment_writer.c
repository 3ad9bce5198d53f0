#include "store/segment_writer.h"

#include <endian.h>

#define MIN_SECOND_ROWS 1024
/* Totals are stored only with so many rows for each of them, and for each request left out. */
#define ROWS_PER_TOTAL 128
#define MAX_CONTEXTS (MAX_SEGMENT_ROWS / ROWS_PER_TOTAL)

#define ROLLUP_NS (10 * NS_PER_S)
#define MIN_ROLLUP_ROWS 16384
#define MAX_ROLLUP_TOTALS 16384

#define DELETE_TOTALS(run)                                                          \
	"DELETE FROM " run "_total WHERE " run " = (SELECT max(first_io) FROM " run \
	" WHERE first_io <= ?)"

struct error *segment_writer_open(struct segment_writer *writer, sqlite3 *db)
{
	writer->rollup_totals = MAP_OF(struct rollup_key, struct total);
	TRY(database_prepare(db, "INSERT INTO segment VALUES (?,?,?,?,?,?)", &writer->segment.put));
	TRY(database_prepare(db, "INSERT INTO rollup VALUES (?,?,?,?,?,?)", &writer->rollup.put));
	TRY(database_prepare(
		db, "INSERT INTO segment_total VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
		&writer->segment.put_total));
	TRY(database_prepare(db, "INSERT INTO rollup_total VALUES (?,?,?,?,?,?,?,?,?,?,?)",
			     &writer->rollup.put_total));
	TRY(database_prepare(db, DELETE_TOTALS("segment"), &writer->segment.delete_totals));
	return database_prepare(db, DELETE_TOTALS("rollup"), &writer->rollup.delete_totals);
}

static void run_close(struct run_writer *run)
{
	sqlite3_finalize(TAKE(run->put));
	sqlite3_finalize(TAKE(run->put_total));
	sqlite3_finalize(TAKE(run->delete_totals));
}

void segment_writer_close(struct segment_writer *writer)
{
	run_close(&writer->segment);
	run_close(&writer->rollup);
	vector_free(&writer->sums);
	map_free(&writer->rollup_totals);
}

static inline void run_add(struct run_writer *run, const int64_t *values, bool is_merged)
{
	struct segment *open = &run->open;
	if (!open->ids.first)
		*open = (struct segment){ { values[IO_ID] }, values[IO_TIME], .has_totals = true };
	open->ids.last = values[IO_ID];
	open->last_ns = values[IO_TIME];
	open->longest_ns = MAX(open->longest_ns, values[IO_SINCE_INIT]);
	run->open.merged_count += is_merged;
}

static inline bool passes_bound(struct run_writer *run, int64_t time_ns, int64_t period_ns)
{
	if (time_ns < run->bound_ns)
		return false;
	run->bound_ns = time_ns - time_ns % period_ns + period_ns;
	return true;
}

static bool repays_totals(const struct segment *run, int64_t total_count)
{
	return run->has_totals &&
	       total_count * ROWS_PER_TOTAL <= run->ids.last - run->ids.first + 1;
}

static struct error *run_end(struct run_writer *run)
{
	struct segment ended = TAKE_VALUE(run->open, (struct segment){ 0 });
	if (!ended.ids.first)
		return NULL;
	return STATEMENT_RUN(run->put, SQL_NUMBER(ended.ids.first), SQL_NUMBER(ended.ids.last),
			     SQL_NUMBER(ended.first_ns), SQL_NUMBER(ended.last_ns),
			     SQL_NUMBER(ended.longest_ns), SQL_NUMBER(ended.merged_count));
}

static struct error *run_void(struct run_writer *run, int64_t io_id)
{
	if (!run->open.ids.first || io_id < run->open.ids.first)
		return STATEMENT_RUN(run->delete_totals, SQL_NUMBER(io_id));
	run->open.has_totals = false;
	return NULL;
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
	sqlite3_stmt *put = writer->segment.put_total;
	sqlite3_bind_blob(put, 1 + AT_LATENCIES, sums->latencies + first,
			  (end - first) * (int)sizeof(*sums->latencies), SQLITE_STATIC);
	sqlite3_bind_blob(put, 1 + AT_OFFSET_BITS, offsets.bits, offset_bytes, SQLITE_STATIC);
	return STATEMENT_RUN(put, SQL_NUMBER(writer->segment.open.ids.first),
			     SQL_NUMBER(sums->context), SQL_TOTAL(&sums->total),
			     SQL_NUMBER(sums->peak_depth), SQL_NUMBER(first),
			     SQL_NUMBER(range->count), SQL_NUMBER(range->min_bytes),
			     SQL_NUMBER(range->max_bytes), SQL_NUMBER(range->first_id),
			     SQL_NUMBER(range->last_id), SQL_NUMBER(range->first_bytes),
			     SQL_NUMBER(range->last_bytes));
}

static struct error *end_segment(struct segment_writer *writer)
{
	if (repays_totals(&writer->segment.open,
			  (int64_t)writer->sums.count + writer->segment.open.merged_count)) {
		vector_for_each(sums, &writer->sums)
			TRY(write_sums(writer, sums));
	}
	writer->sums.count = 0;
	return run_end(&writer->segment);
}

struct error *segment_writer_finish(struct segment_writer *writer)
{
	TRY(end_segment(writer));
	struct run_writer *rollup = &writer->rollup;
	struct map *totals = &writer->rollup_totals;
	for (size_t i = 0;
	     i < totals->count && repays_totals(&rollup->open, (int64_t)totals->count); i++) {
		const struct rollup_key *key = map_key_at(totals, i);
		const struct total *total = map_value_at(totals, i);
		TRY(STATEMENT_RUN(rollup->put_total, SQL_NUMBER(rollup->open.ids.first),
				  SQL_NUMBER(key->context), SQL_NUMBER(key->of_merged),
				  SQL_TOTAL(total)));
	}
	map_clear(totals);
	return run_end(rollup);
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

static struct error *end_runs_if_due(struct segment_writer *writer, int64_t id, int64_t time_ns)
{
	if (passes_bound(&writer->segment, time_ns, NS_PER_S)) {
		bool ends_rollup = passes_bound(&writer->rollup, time_ns, ROLLUP_NS) &&
				   id - writer->rollup.open.ids.first >= MIN_ROLLUP_ROWS;
		if (ends_rollup || id - writer->second_first_id >= MIN_SECOND_ROWS) {
			writer->second_first_id = id;
			return ends_rollup ? segment_writer_finish(writer) : end_segment(writer);
		}
	}
	return id - writer->segment.open.ids.first >= MAX_SEGMENT_ROWS ? end_segment(writer) : NULL;
}

static struct error *add_to_rollup(struct segment_writer *writer, struct rollup_key key,
				   const struct total *total)
{
	bool added;
	struct total *sum = map_put(&writer->rollup_totals, &key, &added);
	if (!sum)
		return error_no_memory();
	if (added)
		*sum = *total;
	else
		total_add(sum, total);
	writer->rollup.open.has_totals = writer->rollup_totals.count < MAX_ROLLUP_TOTALS;
	return NULL;
}

struct error *segment_writer_add(struct segment_writer *writer, const int64_t *values,
				 const struct total *total, bool is_merged)
{
	int64_t id = values[IO_ID], since_init_ns = values[IO_SINCE_INIT];
	TRY(end_runs_if_due(writer, id, values[IO_TIME]));
	run_add(&writer->segment, values, is_merged);
	run_add(&writer->rollup, values, is_merged);
	if (writer->rollup.open.has_totals)
		TRY(add_to_rollup(writer, (struct rollup_key){ values[IO_CONTEXT], is_merged },
				  total));
	if (is_merged || !writer->segment.open.has_totals)
		return NULL;
	struct context_sums *sums = NULL;
	TRY(find_sums(writer, values[IO_CONTEXT], &sums));
	/* The totals have no place for the time in flight of an unfinished request. */
	if (!sums || (known(values[IO_BUSY]) && !total->timed)) {
		writer->segment.open.has_totals = false;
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
	TRY(run_void(&writer->segment, io_id));
	return run_void(&writer->rollup, io_id);
}
