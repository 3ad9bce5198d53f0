/* Queries of io_wait, beside plain SQL on its view. */
#include "ledger/io_wait.h"
#include "pivot_fixture.h"
#include "query/conditions.h"
#include "query/listing.h"

static const struct selection every_wait = { .table = TABLE_IO_WAIT };

#define WAIT_INSTANT \
	"coalesce(end_time_ns, (SELECT value FROM trace_info WHERE key = 'duration_ns'))"
#define IF_SINGLE "iif(state = 'summed', NULL, wait_time_ns)"

static bool got_is(const char *sql)
{
	return number("WITH wanted AS (%s) "
		      "SELECT NOT EXISTS (SELECT * FROM wanted EXCEPT SELECT * FROM got) "
		      "AND (SELECT count(*) FROM wanted) = (SELECT count(*) FROM got) "
		      "AND EXISTS (SELECT * FROM got)",
		      sql);
}

TEST(every_column_of_waits_groups_as_its_view_does)
{
	fixture_begin_with_waits(1, 1500);
	EXPECT_EQUAL(number("SELECT count(DISTINCT reason) FROM io_wait"), REASON_COUNT - 1);
	EXPECT_EQUAL(number("SELECT count(DISTINCT state) FROM io_wait"), WAIT_STATE_COUNT);
	const struct column *column;
	size_t in_view = 0;
	for (size_t i = 0; (column = column_at(TABLE_IO_WAIT, i)); i++) {
		if (column->traits & COLUMN_NOT_IN_SQL)
			continue;
		in_view++;
		pivot_into_table(&every_wait,
				 &(struct arrangement){ column->field.name, "wait_id:sum" },
				 LAYOUT_LEAVES);
		struct text sql = { "" };
		append(&sql, "SELECT %s%s, sum(wait_id) FROM io_wait GROUP BY 1",
		       column->field.name, unit_suffix(column->field.unit, false));
		ck_assert_msg(got_is(sql.text), "%s", column->field.name);
	}
	EXPECT_EQUAL(in_view, number("SELECT count(*) FROM pragma_table_info('io_wait')"));
	fixture_end();
}

TEST(a_summed_row_counts_in_sums_and_means_but_is_no_single_wait)
{
	fixture_begin_with_waits(2, 3000);
	ck_assert(number("SELECT max(wait_time_ns) > max(" IF_SINGLE ") FROM io_wait "
			 "GROUP BY pid ORDER BY 1 DESC"));
	pivot_into_table(&every_wait,
			 &(struct arrangement){ "pid",
						"count,wait_time,wait_time:avg,wait_time:min,"
						"wait_time:max,wait_time:p90" },
			 LAYOUT_LEAVES);
	ck_assert(got_is(
		"SELECT pid, sum(count), sum(wait_time_ns), total(wait_time_ns) / sum(count), "
		"min(single), max(single), min(single) FILTER (WHERE 100 * place >= 90 * singles) "
		"FROM (SELECT *, count(single) OVER (PARTITION BY pid) AS singles, "
		"row_number() OVER (PARTITION BY pid ORDER BY single NULLS LAST) AS place "
		"FROM (SELECT *, " IF_SINGLE " AS single FROM io_wait)) GROUP BY 1"));
	pivot_into_table(&every_wait, &(struct arrangement){ "none", "wait_time:stddev" },
			 LAYOUT_LEAVES);
	ck_assert(number("SELECT abs(c0 * c0 / variance - 1) < 1e-9 FROM got, (SELECT "
			 "(total(x * x) - total(x) * avg(x)) / (count(x) - 1) AS variance "
			 "FROM (SELECT " IF_SINGLE " AS x FROM io_wait))"));
	fixture_end();
}

TEST(summed_rows_come_last_among_single_waits)
{
	static const struct arrangement longest = { .columns = "wait_time",
						    .sort = "-wait_time",
						    .single_ios = true };
	fixture_begin_with_waits(3, 600);
	pivot_into_table(&every_wait, &longest, LAYOUT_LEAVES);
	number("CREATE TEMP TABLE sorted AS SELECT wait_id, wait_time_ns FROM io_wait "
	       "ORDER BY " IF_SINGLE " DESC NULLS LAST, wait_id");
	EXPECT_EQUAL(number("SELECT count(*) FROM got JOIN sorted ON got.rowid = sorted.rowid "
			    "AND c0 = wait_id AND c1 = wait_time_ns"),
		     number("SELECT count(*) FROM io_wait"));

	AUTO_PLAN struct plan plan = { 0 };
	AUTO_LISTING struct listing listing = { 0 };
	OK(plan_make(&longest, &(struct plan_options){ .table = TABLE_IO_WAIT }, &plan));
	OK(listing_make(fixture_dataset, &every_wait, &plan, &(struct listing_options){ 20 },
			&listing));
	EXPECT_EQUAL(listing.count, 20);
	for (size_t i = 0; i < listing.count; i++)
		EXPECT_EQUAL(listing_row(&listing, i, &(struct cell){ 0 }).io_id,
			     number("SELECT wait_id FROM sorted WHERE rowid = %zu", i + 1));
	fixture_end();
}

TEST(waits_are_selected_and_cut_by_time_as_sql_does)
{
	static const struct {
		enum criterion criterion;
		const char *pattern, *sql;
	} cases[] = {
		{ SELECT_REASON, "lock,journal*", "reason = 'lock' OR reason GLOB 'journal*'" },
		{ SELECT_CULPRIT, "post*", "culprit_name = 'postgres'" },
		{ SELECT_CULPRIT, "postgres (812)", "culprit = 'postgres (812)'" },
		{ SELECT_PROCESS, "rsync", "process_name = 'rsync'" },
		{ SELECT_PATH, "/var/db", "path GLOB '/var/db/*'" },
		{ SELECT_DISK, "sda1", "volume = 'sda1'" },
	};
	static const char *const conditions[] = {
		"relation IS NOT 'self'", "wait_time_ns > 2 * coalesce(culprit_time_ns, 0)"
	};
	fixture_begin_with_waits(4, 1500);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		struct selection selection = { "0.01", .table = TABLE_IO_WAIT };
		OK(selection_add(&selection, cases[i / 2].criterion, cases[i / 2].pattern));
		OK(selection_add_condition(&selection, conditions[i % 2]));
		pivot_into_table(&selection,
				 &(struct arrangement){ .columns = "count,wait_time",
							.interval_ns = 20 * NS_PER_MS },
				 LAYOUT_LEAVES);
		selection_free(&selection);
		struct text sql = { "" };
		append(&sql,
		       "SELECT " WAIT_INSTANT
		       " / 20000000 * 20000000, sum(count), sum(wait_time_ns) "
		       "FROM io_wait WHERE " WAIT_INSTANT " >= 1e7 AND (%s) AND %s GROUP BY 1",
		       cases[i / 2].sql, conditions[i % 2]);
		ck_assert_msg(got_is(sql.text), "%s", sql.text);
	}
	fixture_end();
}

TEST(the_condition_of_a_row_of_waits_selects_what_it_holds)
{
	static const char *const keys[] = { "path", "path_tree", "mark", "reason", "culprit" };
	fixture_begin_with_waits(5, 600);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		AUTO(pivot_free) struct pivot *pivot = NULL;
		OK(pivot_make(fixture_dataset, &every_wait,
			      &(struct arrangement){ keys[i], "wait_id:sum" }, true, &pivot));
		EXPECT_EQUAL(pivot->total->cells[0].integer,
			     number("SELECT sum(wait_id) FROM io_wait"));
		for (const struct pivot_node *node = pivot->total->first_child; node;
		     node = node->next_sibling) {
			AUTO_FREE char *sql = node_sql(pivot, node);
			EXPECT_EQUAL(node->cells[0].integer,
				     number("SELECT sum(wait_id) FROM io_wait WHERE %s", sql));
		}
	}
	struct selection found = every_wait;
	OK(selection_add_search(&found, &(struct arrangement){ "reason,path" }, "flush"));
	pivot_into_table(&found, &(struct arrangement){ "none", "count" }, LAYOUT_LEAVES);
	selection_free(&found);
	ck_assert(got_is("SELECT count(*) FROM io_wait WHERE reason = 'flush'"));
	fixture_end();
}
