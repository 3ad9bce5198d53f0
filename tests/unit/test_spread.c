/* Busy time over intervals, against brute force. */
#include "pivot_fixture.h"

/* Cuts time at every init, completion and bound, and shares each piece among those in flight. */
static void spread_by_brute_force(int64_t interval_ns, int64_t from_ns, int64_t to_ns)
{
	number("CREATE TEMP TABLE in_flight AS SELECT io_id, disk, process, count, init_time_ns AS a, " INSTANT
	       " AS b, coalesce(1.0 * size_bytes / (SELECT size_bytes FROM disk_io d WHERE d.io_id = p.io_id), 1) "
	       "AS weight FROM disk_io_part p WHERE state != 'partial'");
	number("CREATE TEMP TABLE piece AS WITH RECURSIVE bound(t) AS (SELECT 0 UNION ALL SELECT t + %ld "
	       "FROM bound WHERE t < (SELECT max(b) FROM in_flight)), cut AS (SELECT disk, a AS t FROM in_flight "
	       "UNION SELECT disk, b FROM in_flight UNION SELECT disk, t FROM (SELECT DISTINCT disk FROM in_flight), "
	       "(SELECT t FROM bound UNION VALUES (%ld), (%ld))) SELECT *, (SELECT sum(count) FROM in_flight f "
	       "WHERE f.disk = p.disk AND a <= t AND t < b) AS n FROM (SELECT disk, t, lead(t) OVER "
	       "(PARTITION BY disk ORDER BY t) - t AS length FROM cut) p WHERE t >= %ld AND t < %ld",
	       interval_ns, from_ns, to_ns, from_ns, to_ns);
	number("CREATE TEMP TABLE wanted AS SELECT t - t %% %ld AS start, p.disk AS disk, process, "
	       "sum(length * weight / n) AS busy, count(DISTINCT io_id) AS ios FROM piece p JOIN in_flight f "
	       "ON f.disk = p.disk AND a <= t AND t < b GROUP BY 1, 2, 3",
	       interval_ns);
}

LOOP_TEST(busy_time_falls_in_the_intervals_where_it_accrued, 8)
{
	uint64_t seed = _i;
	int64_t interval_ns = (int64_t[]){ 100000, 333333, 2000000, 17000 }[_i / 2];
	int64_t from_ns = _i % 2 ? 3141592 : 0, to_ns = _i % 2 ? 15000001 : NS_PER_S;
	fixture_begin(_i, 400 + random_below(&seed, 100));
	pivot_into_table(
		&(struct selection){ _i % 2 ? "3141592ns" : NULL, _i % 2 ? "15000001ns" : NULL },
		&(struct arrangement){ "disk,process", "busy_time,busy_time:rate",
				       .interval_ns = interval_ns },
		LAYOUT_SUBTOTALS);
	spread_by_brute_force(interval_ns, from_ns, to_ns);
	ck_assert_int_gt(number("SELECT count(*) FROM wanted"), 40);
	/* Stored busy times are rounded, and dividing one among parts rounds again. */
	EXPECT_EQUAL(
		number("SELECT count(*) FROM (SELECT start, disk, process, busy, ios FROM wanted UNION ALL "
		       "SELECT c1, c2, c3, -c4, 0 FROM got WHERE c0 = 3) GROUP BY start, disk, process "
		       "HAVING abs(total(busy)) > 3 * sum(ios) + 20"),
		UNKNOWN);
	EXPECT_EQUAL(
		number("SELECT count(*) FROM got WHERE c0 = 2 AND coalesce(c4, 0) != (SELECT total(length) "
		       "FROM piece WHERE n AND disk = c2 AND t >= c1 AND t < c1 + %ld)",
		       interval_ns),
		0);
	EXPECT_EQUAL(number("SELECT count(*) FROM got WHERE c0 = 2 AND c5 > 100"), 0);
	fixture_end();
}

TEST(utilization_of_a_range_counts_only_the_time_within_it)
{
	fixture_begin(5, 400);
	pivot_into_table(&(struct selection){ "5ms", "5.2ms" },
			 &(struct arrangement){ "disk", "busy_time:rate" }, LAYOUT_LEAVES);
	spread_by_brute_force(NS_PER_S, 5000000, 5200000);
	EXPECT_EQUAL(number("SELECT count(*) FROM got WHERE abs(c1 - (SELECT total(length) / 2000 "
			    "FROM piece WHERE n AND disk = c0)) < 1e-9"),
		     2);
	fixture_end();
}

TEST(a_trace_shared_among_threads_keeps_its_busy_time)
{
	fixture_begin(2, 41000);
	pivot_into_table(&(struct selection){ 0 },
			 &(struct arrangement){ "disk", "busy_time", .interval_ns = NS_PER_MS },
			 LAYOUT_LEAVES);
	EXPECT_EQUAL(number("SELECT sum(c2) FROM got"),
		     number("SELECT sum(busy_time_ns) FROM disk_io"));
	EXPECT_EQUAL(number("SELECT max(c2) FROM got"), NS_PER_MS);
	fixture_end();
}

TEST(the_limit_on_groups_covers_those_that_hold_only_busy_time)
{
	fixture_begin(1, 100);
	struct arrangement arrangement = { "none", "busy_time", .interval_ns = NS_PER_US,
					   .max_groups = 200 };
	AUTO(pivot_free) struct pivot *pivot = NULL;
	FAILS(pivot_make(fixture_dataset, &(struct selection){ 0 }, &arrangement, false, &pivot),
	      "more than 200 groups; lengthen the interval");
	fixture_end();
}
