/* The graphs' bins, against brute force over the rows of the view. */
#include <math.h>

#include "pivot_fixture.h"
#include "query/graphs.h"
#include "query/predicate_sql.h"
#include "store/database.h"

#define BARS 24
#define LONGEST_NS (21 * NS_PER_MS) /* of a random request */

struct part_row {
	int64_t init_ns, end_ns, size_bytes, offset_bytes, count, is_flush, layer, busy_ns;
	double weight;
	bool stands_for_request;
};

struct part_rows {
	VECTOR(struct part_row) list;
};

static void read_rows(const char *disk, const char *selected, const char *third, const char *lit,
		      struct part_rows *rows)
{
	AUTO(sqlite3_close_v2) sqlite3 *db = NULL;
	AUTO(sqlite3_finalize) sqlite3_stmt *select = NULL;
	struct text sql = { "" };
	append(&sql,
	       "SELECT init_time_ns, " INSTANT
	       ", size_bytes, min_offset_bytes, count, io_type = 'flush', "
	       "iif(%s, CASE WHEN pid = 811 THEN 0 WHEN %s THEN 2 ELSE %d END + "
	       "iif(%s, 0, %d), %d), coalesce(1.0 * size_bytes / sum(size_bytes) OVER "
	       "(PARTITION BY io_id), 1), row_number() OVER (PARTITION BY io_id "
	       /* In a random trace, the later parts are in order of offset. */
	       "ORDER BY (%s) IS TRUE DESC, merged, min_offset_bytes) = 1, busy_time_ns "
	       "FROM disk_io_part WHERE disk = '%s' ORDER BY io_id",
	       selected, third, OTHER_SERIES, lit, SERIES_COUNT, UNSELECTED, lit, disk);
	EXPECT_EQUAL(sqlite3_open(scratch_path("t.db"), &db), SQLITE_OK);
	OK(database_prepare(db, sql.text, &select));
	while (sqlite3_step(select) == SQLITE_ROW) {
		int64_t value[7];
		for (int i = 0; i < 7; i++)
			value[i] = column_number(select, i);
		OK(vector_push(&rows->list,
			       (struct part_row){ value[0], value[1], value[2], value[3], value[4],
						  value[5], value[6], column_number(select, 9),
						  sqlite3_column_double(select, 7),
						  sqlite3_column_int(select, 8) }));
	}
}

/*
 * From one init or completion to the next, the same I/Os are in flight. One that lies within the
 * bar has its stored busy time, which is rounded.
 */
static void add_time_in_flight(const struct part_rows *rows, int64_t from_ns, int64_t to_ns,
			       struct bar *bar)
{
	AUTO_VECTOR VECTOR(struct part_row) near = { 0 };
	vector_for_each(row, &rows->list) {
		if (known(row->init_ns) && row->init_ns < to_ns && row->end_ns >= from_ns)
			OK(vector_push(&near, *row));
		if (row->layer != UNSELECTED && row->init_ns >= from_ns && row->end_ns < to_ns)
			bar->amounts[AMOUNT_BUSY][row->layer] += (double)row->busy_ns;
	}
	size_t first = 0, end = 0;
	for (int64_t now_ns = from_ns, next_ns; now_ns < to_ns; now_ns = next_ns) {
		int64_t depth = 0, touching = 0;
		next_ns = MIN(to_ns, now_ns + NS_PER_MS);
		while (first < near.count && near.items[first].end_ns < now_ns)
			first++;
		while (end < near.count && near.items[end].end_ns < next_ns + LONGEST_NS)
			end++;
		for (size_t i = first; i < end; i++) {
			const struct part_row *row = &near.items[i];
			depth += row->count * (row->init_ns <= now_ns && now_ns < row->end_ns);
			touching += row->count * (row->init_ns <= now_ns && now_ns <= row->end_ns);
			int64_t change_ns = row->init_ns > now_ns ? row->init_ns : row->end_ns;
			next_ns = change_ns > now_ns ? MIN(next_ns, change_ns) : next_ns;
		}
		bar->peak_depth = MAX(bar->peak_depth, touching);
		for (size_t i = first; i < end; i++) {
			const struct part_row *row = &near.items[i];
			if (row->layer == UNSELECTED || row->init_ns > now_ns ||
			    now_ns >= row->end_ns)
				continue;
			double length = row->weight * (double)(next_ns - now_ns);
			bar->amounts[AMOUNT_IN_FLIGHT][row->layer] += length;
			if (row->init_ns < from_ns || row->end_ns >= to_ns)
				bar->amounts[AMOUNT_BUSY][row->layer] += length / (double)depth;
		}
	}
}

static bool completes_within(const struct part_row *row, int64_t from_ns, int64_t to_ns)
{
	return row->layer != UNSELECTED && row->end_ns >= from_ns && row->end_ns < to_ns;
}

static void check_bar(const struct part_rows *rows, int64_t from_ns, int64_t to_ns,
		      const struct bar *got)
{
	AUTO_FREE struct bar *wanted = calloc(1, sizeof(*wanted));
	add_time_in_flight(rows, from_ns, to_ns, wanted);
	vector_for_each(row, &rows->list) {
		if (!completes_within(row, from_ns, to_ns))
			continue;
		wanted->amounts[AMOUNT_COUNT][row->layer] += row->stands_for_request;
		wanted->amounts[AMOUNT_BYTES][row->layer] += (double)row->size_bytes;
		if (!known(row->init_ns) || !row->stands_for_request)
			continue;
		int doublings = (int)log2((double)(row->end_ns - row->init_ns));
		int quarters =
			(int)(4 * (row->end_ns - row->init_ns) / (INT64_C(1) << doublings)) - 4;
		wanted->latencies[4 * doublings + quarters][row->layer]++;
	}
	EXPECT_EQUAL(got->peak_depth, wanted->peak_depth);
	EXPECT_EQUAL(memcmp(got->latencies, wanted->latencies, sizeof(got->latencies)), 0);
	for (int amount = 0; amount < AMOUNT_KINDS; amount++) {
		for (int layer = 0; layer < LAYER_COUNT; layer++)
			EXPECT_EQUAL(llround(100 * (got->amounts[amount][layer] -
						    wanted->amounts[amount][layer])),
				     0);
	}
}

static void check_column(const struct part_rows *rows, int64_t from_ns, int64_t to_ns,
			 const struct offset_column *got)
{
	struct offset_column wanted = { 0 };
	vector_for_each(row, &rows->list) {
		if (!completes_within(row, from_ns, to_ns))
			continue;
		wanted.flush_layers |= row->is_flush << row->layer;
		if (!known(row->offset_bytes))
			continue;
		int64_t end_bytes = row->offset_bytes + row->size_bytes - 1;
		wanted.range.min_bytes = wanted.range.count++ ?
						 MIN(wanted.range.min_bytes, row->offset_bytes) :
						 row->offset_bytes;
		wanted.range.max_bytes = MAX(wanted.range.max_bytes, end_bytes);
		for (int64_t cell = row->offset_bytes >> got->range.shift;
		     cell <= end_bytes >> got->range.shift; cell++)
			wanted.layers[cell % OFFSET_CELLS] |= 1 << row->layer;
	}
	EXPECT_EQUAL(got->range.count, wanted.range.count);
	EXPECT_EQUAL(got->range.min_bytes, wanted.range.min_bytes);
	EXPECT_EQUAL(got->range.max_bytes, wanted.range.max_bytes);
	EXPECT_EQUAL(got->flush_layers, wanted.flush_layers);
	EXPECT_EQUAL(memcmp(got->layers, wanted.layers, sizeof(wanted.layers)), 0);
	/* The cells are no wider than they must be. */
	EXPECT_EQUAL(got->range.shift <= 9 || (got->range.max_bytes - got->range.min_bytes) >>
						      got->range.shift >= OFFSET_CELLS / 2 - 1,
		     true);
}

static void check_graphs(const struct selection *selection, const char *third_sql,
			 const char *lit_sql, size_t bar_count, bool is_last_bar_narrow)
{
	AUTO(predicate_free) struct predicate *first = predicate_parse(TABLE_DISK_IO, "pid IS 811");
	AUTO(predicate_free) struct predicate *third = predicate_parse(TABLE_DISK_IO, third_sql);
	AUTO(predicate_free) struct predicate *lit = predicate_parse(TABLE_DISK_IO, lit_sql);
	struct graph_request request = { selection,
					 { first, NULL, third },
					 lit,
					 bar_count * COLUMNS_PER_BAR - is_last_bar_narrow };
	AUTO(graphs_free) struct graphs *graphs = NULL;
	OK(graphs_make(fixture_dataset, &request, &graphs));
	EXPECT_EQUAL(graphs->disks.count, 2);
	EXPECT_EQUAL(graphs->bar_count, bar_count);
	vector_for_each(disk, &graphs->disks) {
		AUTO_VECTOR struct part_rows rows = { 0 };
		read_rows(disk->name, selection->where, third_sql, lit_sql, &rows);
		ck_assert_uint_gt(rows.list.count, 50);
		for (size_t bar = 0; bar < graphs->bar_count; bar++)
			check_bar(&rows, bar_start_ns(graphs, bar), bar_start_ns(graphs, bar + 1),
				  &disk->bars[bar]);
		for (size_t column = 0; column < graphs->column_count; column++) {
			int64_t from_ns = graphs->from_ns + (int64_t)column * graphs->column_ns;
			check_column(&rows, from_ns,
				     MIN(from_ns + graphs->column_ns, graphs->to_ns),
				     &disk->columns[column]);
		}
	}
}

/* The first trace is large enough to be shared among threads. */
LOOP_TEST(every_bin_equals_brute_force, 7)
{
	static const char *const ranges[][2] = { { 0 },
						 { "3141592ns", "15000001ns" },
						 { "5ms", "5.03ms" } };
	fixture_begin(_i, _i ? 600 : 41000);
	char *selected = _i % 2 ? "io_type <> 'read' AND qd_init > 1" : "state NOT NULL";
	check_graphs(&(struct selection){ ranges[_i % 3][0], ranges[_i % 3][1], .where = selected },
		     "size_bytes > 9000", "path GLOB '/var/*'", _i ? BARS : 10 * BARS, _i % 2);
	fixture_end();
}

TEST(bins_from_the_totals_of_segments_equal_brute_force)
{
	fixture_begin_steady(1, 90000);
	ck_assert_int_ge(number("SELECT count(DISTINCT segment) FROM segment_total"), 10);
	check_graphs(&(struct selection){ .where = "NOT (io_type = 'flush' AND pid = 812)" },
		     "io_type = 'write'", "pid = 812", 2, false);
	fixture_end();
}
