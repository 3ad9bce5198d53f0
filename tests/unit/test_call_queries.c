/* Queries of file_io, beside plain SQL on its view. */
#include "pivot_fixture.h"

static const struct selection every_call = { .table = TABLE_FILE_IO };

TEST(every_column_of_calls_groups_as_its_view_does)
{
	fixture_begin_with_calls(1, 1500);
	const struct column *column;
	size_t in_view = 0;
	for (size_t i = 0; (column = column_at(TABLE_FILE_IO, i)); i++) {
		if (column->traits & COLUMN_NOT_IN_SQL)
			continue;
		in_view++;
		pivot_into_table(&every_call,
				 &(struct arrangement){ column->field.name, "call_id:sum" },
				 LAYOUT_LEAVES);
		const char *ending = unit_suffix(column->field.unit, false);
		ck_assert_msg(
			number("WITH wanted AS (SELECT %s%s, sum(call_id) FROM file_io GROUP BY 1) "
			       "SELECT NOT EXISTS (SELECT * FROM wanted EXCEPT SELECT * FROM got) "
			       "AND (SELECT count(*) FROM wanted) = (SELECT count(*) FROM got)",
			       column->field.name, ending),
			"%s", column->field.name);
	}
	EXPECT_EQUAL(in_view, number("SELECT count(*) FROM pragma_table_info('file_io')"));
	fixture_end();
}

TEST(a_ratio_is_of_its_rows_sums_or_else_unknown)
{
	static const struct {
		const char *name, *dividend, *types, *is_unsettled;
	} ratios[] = {
		{ "hit_rate", "100 * hit_size_bytes", "'read', 'fault'",
		  "(hit_size_bytes IS NULL OR io_type = 'fault')" },
		{ "read_amplification", "disk_read_bytes", "'read', 'fault'",
		  "disk_read_bytes IS NULL" },
		{ "write_amplification", "disk_written_bytes", "'write'",
		  "disk_written_bytes IS NOT 0 AND async_time_ns + disk_written_bytes IS NULL" },
	};
	fixture_begin_with_calls(2, 45000);
	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++) {
		pivot_into_table(&every_call,
				 &(struct arrangement){ "path,tid,io_type", ratios[i].name },
				 LAYOUT_SUBTOTALS);
		EXPECT_EQUAL(
			number("WITH sums AS (SELECT path, tid, total(%s) AS dividend, "
			       "sum(size_bytes) FILTER (WHERE io_type IN (%s)) AS divisor, "
			       "total(size_bytes) FILTER (WHERE io_type IN (%s) AND %s) AS unsettled "
			       "FROM file_io GROUP BY 1, 2) SELECT count(*) FROM (SELECT path, tid, "
			       "round(iif(unsettled * 100 > divisor, NULL, dividend / divisor), 6) FROM sums "
			       "INTERSECT SELECT c1, c2, round(c4, 6) FROM got WHERE c0 = 2)",
			       ratios[i].dividend, ratios[i].types, ratios[i].types,
			       ratios[i].is_unsettled),
			number("SELECT count(*) FROM (SELECT DISTINCT path, tid FROM file_io)"));
		ck_assert_msg(
			number("SELECT max(c4) > 0 AND count(c4) < count(*) FROM got WHERE c0 = 2"),
			"%s", ratios[i].name);
	}
	fixture_end();
}

TEST(the_times_of_any_group_fit_into_its_thread_time)
{
	fixture_begin_with_calls(5, 1500);
	pivot_into_table(&every_call,
			 &(struct arrangement){ "state,call_id",
						"cpu_time,ready_time,disk_time,thread_time" },
			 LAYOUT_SUBTOTALS);
	ck_assert(number("SELECT max(c5) > 0 AND max(c1 = 'unfinished') FROM got"));
	EXPECT_EQUAL(number("SELECT count(*) FROM got WHERE coalesce(c3, 0) + coalesce(c4, 0) + "
			    "coalesce(c5, 0) > coalesce(c6, 0) OR (c5 NOT NULL AND c6 IS NULL)"),
		     0);
	fixture_end();
}

TEST(calls_are_selected_by_time_type_and_either_kind_of_condition)
{
	static const char *const conditions[] = { "cache_hit = 0",
						  "cpu_time_ns * 400 > thread_time_ns" };
	fixture_begin_with_calls(3, 1500);
	for (size_t i = 0; i < ARRAY_SIZE(conditions); i++) {
		struct selection selection = { "0.01", "0.07", .table = TABLE_FILE_IO };
		OK(selection_add(&selection, SELECT_TYPE, "read,*sync"));
		OK(selection_add_condition(&selection, conditions[i]));
		pivot_into_table(&selection, &(struct arrangement){ "none", "call_id:sum" },
				 LAYOUT_LEAVES);
		selection_free(&selection);
		EXPECT_EQUAL(
			number("SELECT c0 FROM got"),
			number("SELECT sum(call_id) FROM file_io WHERE end_time_ns >= 1e7 AND end_time_ns < 7e7 "
			       "AND (io_type = 'read' OR io_type GLOB '*sync') AND %s",
			       conditions[i]));
	}
	fixture_end();
}

TEST(the_condition_of_a_row_of_calls_selects_what_it_holds)
{
	static const struct arrangement arrangements[] = {
		{ "path", "call_id:sum" },
		{ "path_tree", "call_id:sum" },
		{ "mark", "call_id:sum" },
		{ "read_size", "call_id:sum" },
		{ "write_size", "call_id:sum" },
		{ "interval", "call_id:sum", .interval_ns = 10 * NS_PER_MS },
	};
	fixture_begin_with_calls(4, 600);
	for (size_t i = 0; i < ARRAY_SIZE(arrangements); i++) {
		AUTO(pivot_free) struct pivot *pivot = NULL;
		OK(pivot_make(fixture_dataset, &every_call, &arrangements[i], true, &pivot));
		ck_assert(pivot->total->first_child);
		for (const struct pivot_node *node = pivot->total->first_child; node;
		     node = node->next_sibling) {
			AUTO_FREE char *sql = node_sql(pivot, node);
			EXPECT_EQUAL(node->cells[0].integer,
				     number("SELECT sum(call_id) FROM file_io WHERE %s", sql));
		}
	}
	fixture_end();
}
