/* Selections that take what was in flight at their end, and conditions that bound the ids. */
#include "pivot_fixture.h"

static int64_t selected_count(struct selection selection, const char *column)
{
	int64_t count;
	OK(pivot_count(fixture_dataset, &selection, column, &count));
	return count;
}

LOOP_TEST(in_flight_is_what_began_before_the_end_and_ended_after_the_start, 4)
{
	static const struct {
		enum table_id table;
		const char *measure, *start, *end;
	} cases[] = {
		{ TABLE_DISK_IO, "requests", "init_time_ns", "complete_time_ns" },
		{ TABLE_DISK_IO, "requests", "init_time_ns", "complete_time_ns" },
		{ TABLE_FILE_IO, "call_id:count", "start_time_ns", "end_time_ns" },
		{ TABLE_IO_WAIT, "wait_id:count", "start_time_ns", "end_time_ns" },
	};
	void (*const begin[])(uint64_t, int64_t) = { fixture_begin, fixture_begin_steady,
						     fixture_begin_with_calls,
						     fixture_begin_with_waits };
	begin[_i](7, _i == 1 ? 50000 : 4000);
	int64_t end_ns = number("SELECT value FROM trace_info WHERE key = 'duration_ns'");
	number("CREATE TEMP TABLE r AS SELECT coalesce(%s, %s, %ld) AS a, coalesce(%s, %ld) AS b, state FROM %s",
	       cases[_i].start, cases[_i].end, end_ns, cases[_i].end, end_ns,
	       trace_tables[cases[_i].table].name);
	/* A wait that began before the recording is known to have lasted since its start. */
	if (cases[_i].table == TABLE_IO_WAIT)
		number("UPDATE r SET a = 0 WHERE state = 'partial'");
	for (int step = 1; step <= 12; step++) {
		int64_t to_ns = end_ns * step / 12,
			from_ns = to_ns - (step % 2 ? 1000 : end_ns / 12);
		char from[32], to[32];
		snprintf(from, sizeof(from), "%ldns", from_ns);
		snprintf(to, sizeof(to), "%ldns", to_ns);
		EXPECT_EQUAL(selected_count((struct selection){ from, to, .table = cases[_i].table,
								.in_flight = true },
					    cases[_i].measure),
			     number("SELECT count(*) FROM r WHERE b >= %ld AND a < %ld", from_ns,
				    to_ns));
	}
	fixture_end();
}

TEST(in_flight_does_not_change_the_busy_time_of_a_range)
{
	fixture_begin(8, 4000);
	struct selection selection = { "50ms", "51ms" };
	const struct arrangement arrangement = { "disk", "busy_time", .interval_ns = NS_PER_S };
	pivot_into_table(&selection, &arrangement, LAYOUT_LEAVES);
	int64_t busy_ns = number("SELECT sum(c2) FROM got");
	ck_assert_int_gt(busy_ns, 0);
	selection.in_flight = true;
	pivot_into_table(&selection, &arrangement, LAYOUT_LEAVES);
	EXPECT_EQUAL(number("SELECT sum(c2) FROM got"), busy_ns);
	fixture_end();
}

LOOP_TEST(in_flight_changes_no_rate, 2)
{
	fixture_begin(8, 4000);
	const struct arrangement arrangement = { _i ? "process" : "disk",
						 "size:rate,requests:rate,io_time:rate" };
#define SUMS "SELECT round(total(c1) + total(c2) + total(c3)) + count(*) - count(c1) FROM got"
	for (int ms = 10; ms < 200; ms += 10) {
		char from[16], to[16];
		snprintf(from, sizeof(from), "%dms", ms);
		snprintf(to, sizeof(to), "%dms", ms + 1);
		pivot_into_table(&(struct selection){ from, to }, &arrangement, LAYOUT_LEAVES);
		int64_t expected = number(SUMS);
		pivot_into_table(&(struct selection){ from, to, .in_flight = true }, &arrangement,
				 LAYOUT_LEAVES);
		EXPECT_EQUAL(number(SUMS), expected);
	}
	fixture_end();
}

TEST(conditions_on_ids_and_lists_select_as_sql_does)
{
	static const char *const conditions[] = {
		"io_id = 7",
		"io_id IS 7",
		"io_id != 7",
		"io_id < 7",
		"io_id > 990",
		"io_id = NULL",
		"io_id IS NULL",
		"io_id > 5000",
		"io_id < -3",
		"io_id IN (900, 3, 3, 41)",
		"io_id NOT IN (900, 3)",
		"io_id IN (3, NULL)",
		"io_id NOT IN (3, NULL)",
		"io_id = 7 OR size_bytes > 9000",
		"io_id BETWEEN 9 AND 20 AND io_id > 15",
		"io_id BETWEEN 20 AND 9",
		"NOT io_id <= 500",
		"(io_id = 7) IS NOT TRUE",
		"io_id < 4 OR io_id > 997",
		"io_id IN (SELECT io_id FROM disk_io WHERE io_id < 50)",
		"io_type IN ('write', 'absent', 'flush')",
		"priority NOT IN ('be/4', 'absent')",
	};
	fixture_begin(9, 1000);
	for (size_t i = 0; i < ARRAY_SIZE(conditions); i++)
		EXPECT_EQUAL(selected_count((struct selection){ .where = (char *)conditions[i] },
					    "requests"),
			     number("SELECT count(*) FROM disk_io WHERE %s", conditions[i]));
	fixture_end();
}
