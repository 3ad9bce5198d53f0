/* Summaries by time that read the totals of segments, against plain SQL. */
#include "pivot_fixture.h"
#include "store/schema.h"
#include "store/segment_writer.h"

/* The disk is busy from each init that finds it idle until it is idle again. */
static void find_busy_periods(void)
{
	number("CREATE TEMP TABLE busy AS SELECT disk, min(a) AS a, max(b) AS b FROM (SELECT *, "
	       "sum(coalesce(a > reached, 1)) OVER (PARTITION BY disk ORDER BY a, b) AS run FROM "
	       "(SELECT *, max(b) OVER (PARTITION BY disk ORDER BY a, b ROWS BETWEEN UNBOUNDED "
	       "PRECEDING AND 1 PRECEDING) AS reached FROM r)) GROUP BY disk, run");
}

TEST(a_summary_by_interval_equals_plain_sql)
{
	static const struct {
		int64_t interval_ns, from_ns, to_ns;
		const char *from, *to;
	} cases[] = {
		{ NS_PER_S, 0, 9 * NS_PER_S },
		{ 700 * NS_PER_MS, 0, 9 * NS_PER_S },
		{ 2 * NS_PER_S, 123 * NS_PER_MS, 2900 * NS_PER_MS, "123ms", "2.9" },
	};
	fixture_begin_steady(1, 64000);
	ck_assert_int_ge(number("SELECT count(DISTINCT segment) FROM segment_total"), 8);
	number("CREATE TEMP TABLE r AS SELECT io_id, disk, process, count, size_bytes, io_time_ns, "
	       "service_time_ns, busy_time_ns, init_time_ns AS a, " INSTANT
	       " AS b FROM disk_io_part");
	find_busy_periods();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int64_t length = cases[i].interval_ns, from = cases[i].from_ns, to = cases[i].to_ns;
		pivot_into_table(&(struct selection){ cases[i].from, cases[i].to },
				 &(struct arrangement){
					 "disk,process",
					 "busy_time,requests,count,size,io_time:max,service_time",
					 .interval_ns = length },
				 LAYOUT_SUBTOTALS);
		number("DROP TABLE IF EXISTS wanted");
		number("CREATE TEMP TABLE wanted AS SELECT b - b %% %ld, disk, process, count(DISTINCT io_id), "
		       "sum(count), sum(size_bytes), max(io_time_ns), sum(service_time_ns) FROM r "
		       "WHERE b >= %ld AND b < %ld GROUP BY 1, 2, 3",
		       length, from, to);
		EXPECT_EQUAL(number("SELECT count(*) FROM (SELECT * FROM wanted EXCEPT "
				    "SELECT c1, c2, c3, c5, c6, c7, c8, c9 FROM got WHERE c0 = 3)"),
			     0);
		EXPECT_EQUAL(number("SELECT count(*) FROM got WHERE c0 = 3 AND c5"),
			     number("SELECT count(*) FROM wanted"));
		/* Each I/O that straddles a bound may be rounded by a nanosecond. */
		EXPECT_EQUAL(
			number("SELECT count(*) FROM got WHERE c0 = 2 AND abs(c4 - (SELECT total(max(0, "
			       "min(b, c1 + %ld, %ld) - max(a, c1, %ld))) FROM busy WHERE disk = c2)) > 20",
			       length, to, from),
			0);
		if (!cases[i].from)
			EXPECT_EQUAL(number("SELECT c4 FROM got WHERE c0 = 0"),
				     number("SELECT sum(busy_time_ns) FROM r"));
	}
	fixture_end();
}

TEST(the_rows_of_a_segment_that_lies_within_an_interval_are_not_read)
{
	fixture_begin_steady(2, 30000);
	int64_t size_bytes = number("SELECT sum(size_bytes) FROM disk_io");
	fixture_change(
		"DELETE FROM packed_io WHERE id BETWEEN 10000 AND 12000 AND id NOT IN (SELECT io FROM part)");
	pivot_into_table(&(struct selection){ 0 },
			 &(struct arrangement){ "none", "size,busy_time", .interval_ns = NS_PER_S },
			 LAYOUT_LEAVES);
	EXPECT_EQUAL(number("SELECT sum(c1) FROM got"), size_bytes);
	fixture_end();
}

/* A steady trace has 20,000 I/Os a second, so this one has two whole rollups and a third. */
#define ROLLED_UP_IOS 420000

static void expect_intervals_of(const char *by, const char *key, const char *view, const char *from)
{
	pivot_into_table(&(struct selection){ from },
			 &(struct arrangement){ by, "requests,size,io_time:max,service_time",
						.interval_ns = 20 * NS_PER_S },
			 LAYOUT_LEAVES);
	number("DROP TABLE IF EXISTS wanted");
	number("CREATE TEMP TABLE wanted AS SELECT " INSTANT " / 20000000000 * 20000000000, %s, "
	       "count(DISTINCT io_id), sum(size_bytes), max(io_time_ns), sum(service_time_ns) FROM %s "
	       "WHERE " INSTANT " >= %s * 1e9 GROUP BY 1, 2",
	       key, view, from ? from : "0");
	EXPECT_EQUAL(number("SELECT count(*) FROM (SELECT * FROM wanted EXCEPT SELECT * FROM got)"),
		     0);
	EXPECT_EQUAL(number("SELECT count(*) FROM got"), number("SELECT count(*) FROM wanted"));
}

TEST(a_summary_from_rollups_equals_plain_sql)
{
	fixture_begin_steady(4, ROLLED_UP_IOS);
	EXPECT_EQUAL(number("SELECT count(DISTINCT rollup) FROM rollup_total WHERE of_merged"), 3);
	EXPECT_EQUAL(
		number("SELECT count(*) FROM pragma_integrity_check WHERE integrity_check != 'ok'"),
		0);
	expect_intervals_of("disk", "disk", "disk_io", NULL);
	expect_intervals_of("process", "process", "disk_io_part", "3.5");
	fixture_end();
}

TEST(neither_rows_nor_segments_of_a_rollup_within_an_interval_are_read)
{
	fixture_begin_steady(5, ROLLED_UP_IOS);
	int64_t size_bytes = number("SELECT sum(size_bytes) FROM total");
	fixture_change("DELETE FROM packed_io WHERE id BETWEEN 10000 AND 30000;"
		       "DELETE FROM segment WHERE first_io BETWEEN 10000 AND 30000");
	pivot_into_table(
		&(struct selection){ 0 },
		&(struct arrangement){ "none", "size,busy_time", .interval_ns = 10 * NS_PER_S },
		LAYOUT_LEAVES);
	EXPECT_EQUAL(number("SELECT sum(c1) FROM got"), size_bytes);
	fixture_end();
}

TEST(a_corrected_row_is_in_no_total)
{
	sqlite3 *db;
	ck_assert_int_eq(sqlite3_open(":memory:", &db), SQLITE_OK);
	OK(schema_create(db));
	struct segment_writer writer = { 0 };
	OK(segment_writer_open(&writer, db));
	/* Three rollups of 20,000 rows, in segments of 2,000. */
	for (int64_t id = 1; id <= 60000; id++) {
		int64_t values[IO_FIELD_COUNT] = {
			[IO_ID] = id, [IO_TIME] = (id - 1) * NS_PER_S / 2000
		};
		struct error *error =
			segment_writer_add(&writer, values, &(struct total){ 1, 0, 1 }, false);
		if (error)
			OK(error);
	}
	OK(segment_writer_void(&writer, 20000));
	OK(segment_writer_void(&writer, 59000));
	OK(segment_writer_finish(&writer));
	segment_writer_close(&writer);
	sqlite3_stmt *select;
	OK(database_prepare(
		db,
		"SELECT (SELECT group_concat(rollup || ':' || count) FROM rollup_total) || ' ' || "
		"group_concat(first_io) FROM segment WHERE first_io NOT IN (SELECT segment FROM segment_total)",
		&select));
	ck_assert_int_eq(sqlite3_step(select), SQLITE_ROW);
	ck_assert_str_eq(column_text(select, 0), "20001:20000 18001,58001");
	sqlite3_finalize(select);
	sqlite3_close(db);
}

LOOP_TEST(impossible_segments_are_damage, 3)
{
	static const char *const changes[] = {
		"UPDATE rollup SET last_io = last_io + 1",
		"UPDATE segment SET last_io = last_io + 1 WHERE first_io = 1",
		"DELETE FROM segment_total WHERE context = (SELECT max(context) FROM segment_total)",
	};
	fixture_begin_steady(3, _i == 2 ? ROLLED_UP_IOS : 20000);
	fixture_change(changes[_i]);
	AUTO(pivot_free) struct pivot *pivot = NULL;
	FAILS(pivot_make(fixture_dataset, &(struct selection){ 0 },
			 &(struct arrangement){ "none", "size", .interval_ns = NS_PER_S }, false,
			 &pivot),
	      "totals are impossible");
	fixture_end();
}
