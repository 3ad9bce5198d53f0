/* Summaries by time that read the totals of segments, against plain SQL. */
#include "pivot_fixture.h"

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

TEST(impossible_segments_are_damage)
{
	fixture_begin_steady(3, 20000);
	fixture_change("UPDATE segment SET last_io = last_io + 1 WHERE first_io = 1");
	AUTO(pivot_free) struct pivot *pivot = NULL;
	FAILS(pivot_make(fixture_dataset, &(struct selection){ 0 },
			 &(struct arrangement){ "none", "size", .interval_ns = NS_PER_S }, false,
			 &pivot),
	      "totals are impossible");
	fixture_end();
}
