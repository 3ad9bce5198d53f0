/* Queries of file_io, beside plain SQL on its view. */
#include "pivot_fixture.h"
#include "query/conditions.h"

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

TEST(ratios_are_of_sums_at_every_level)
{
	fixture_begin_with_calls(2, 45000);
	pivot_into_table(&every_call,
			 &(struct arrangement){ "process,io_type",
						"hit_rate,read_amplification,write_amplification" },
			 LAYOUT_SUBTOTALS);
	EXPECT_EQUAL(
		number("WITH wanted AS (SELECT process, round(100 * avg(cache_hit), 6), "
		       "round(total(disk_read_bytes * (io_type = 'read' AND async_time_ns NOT NULL)) / "
		       "sum(size_bytes * (io_type = 'read' AND async_time_ns NOT NULL)), 6), "
		       "round(total(disk_written_bytes * (async_time_ns NOT NULL)) / "
		       "sum(size_bytes * (io_type = 'write' AND async_time_ns NOT NULL)), 6) FROM file_io GROUP BY 1) "
		       "SELECT count(*) FROM (SELECT * FROM wanted INTERSECT SELECT c1, round(c3, 6), "
		       "round(c4, 6), round(c5, 6) FROM got WHERE c0 = 1)"),
		number("SELECT count(*) FROM (SELECT DISTINCT process FROM file_io)"));
	ck_assert(number("SELECT c3 BETWEEN 1 AND 99 AND c4 > 0 AND c5 > 0 FROM got WHERE c0 = 0"));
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
		{ "interval", "call_id:sum", .interval_ns = 10 * NS_PER_MS },
	};
	fixture_begin_with_calls(4, 600);
	for (size_t i = 0; i < ARRAY_SIZE(arrangements); i++) {
		AUTO(pivot_free) struct pivot *pivot = NULL;
		OK(pivot_make(fixture_dataset, &every_call, &arrangements[i], true, &pivot));
		ck_assert(pivot->total->first_child);
		for (const struct pivot_node *node = pivot->total->first_child; node;
		     node = node->next_sibling) {
			AUTO_FREE char *sql = NULL;
			OK(node_condition(fixture_dataset, &pivot->plan, node, &sql));
			EXPECT_EQUAL(node->cells[0].integer,
				     number("SELECT sum(call_id) FROM file_io WHERE %s", sql));
		}
	}
	fixture_end();
}
