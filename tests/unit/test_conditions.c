/* Conditions that are tested in C, the conditions of a pivot's rows, and listings: against SQLite.
 */
#include "pivot_fixture.h"
#include "query/listing.h"
#include "query/predicate_sql.h"

#define PICK(seed, list) (list)[random_below(seed, ARRAY_SIZE(list))]

static const char *const plain_tests[] = {
	"path IS NULL",
	"path NOT NULL",
	"pid IS NOT 811",
	"pid <> 811",
	"pid != NULL",
	"pid >= 4100",
	"process_name = 'rsync'",
	"process_name < 'postgres'",
	"kind is not 'data'",
	"user == 'it''s'",
	"path GLOB '/var/*[13].log'",
	"path not like '%F1\\_%' ESCAPE '\\'",
	"path LIKE '%D_/e0%'",
	"path NOT GLOB '*.dat'",
	"io_type IN ('read', 'flush')",
	"tid NOT IN (9001, NULL)",
	"disk = ''",
	"size_bytes <= 8192",
	"size_bytes>4096",
	"io_time_ns > 1e5",
	"io_time_ns > 1.5e5 OR size_bytes = 4.096E+3",
	"qd_init BETWEEN 1.5 AND 3.5 OR ibca >= 25e-1",
	"qd_init < 2.5 AND seek_distance_bytes > -.5 AND iaca <= 1.",
	"iacb > -0.5 AND ibcb > 0.5",
	"seek_distance_bytes < -5",
	"min_offset_bytes BETWEEN 4096 AND 2e11",
	"qd_init NOT BETWEEN 1 AND 3",
	"annotation = 'third'",
	"annotation GLOB 'o*'",
	"merged = 1",
	"count IS 0",
	"deleted IS 1",
	"state <> 'complete'",
	"complete_time_ns IS NULL",
	"file_offset_bytes < 2000000",
	"io_id < 200",
	"iif(io_type IS 'write', size_bytes, 0) > 4096",
	"io_id in(select io_id from disk_io where size_bytes > 8192 OR disk = 'sda')",
};

static void add_condition(struct text *sql, uint64_t *seed, int depth)
{
	static const char *const joints[] = { " AND ", " OR ", "\nand ", " OR NOT " };
	static const char *const endings[] = { ")", ")", ") IS TRUE", ") IS NOT TRUE" };
	for (uint64_t left = 1 + random_below(seed, 3); left; left--) {
		if (depth && !random_below(seed, 3)) {
			append(sql, "%s", random_below(seed, 3) ? "(" : "NOT (");
			add_condition(sql, seed, depth - 1);
			append(sql, "%s", PICK(seed, endings));
		} else {
			append(sql, "%s", PICK(seed, plain_tests));
		}
		append(sql, "%s", left > 1 ? PICK(seed, joints) : "");
	}
}

static bool is_tested_in_c(const char *sql)
{
	AUTO(predicate_free) struct predicate *predicate = predicate_parse(TABLE_DISK_IO, sql);
	return predicate;
}

static void expect_rows(const struct selection *selection, const char *sql)
{
	pivot_into_table(selection, &(struct arrangement){ "io_id,path", "size" }, LAYOUT_LEAVES);
	ck_assert_msg(
		number("SELECT total(c0 * (c2 + 1)) FROM got") ==
			number("SELECT total(io_id * (size + 1)) FROM (SELECT io_id, sum(size_bytes) AS size "
			       "FROM disk_io_part WHERE %s\n GROUP BY io_id, path)",
			       sql),
		"%s", sql);
}

static void expect_same_rows(const char *sql)
{
	/* With a column on which parts differ, the condition is put to each part. */
	struct text where = { "" };
	append(&where, "(%s\n) AND merged >= 0", sql);
	expect_rows(&(struct selection){ .where = where.text }, sql);
}

LOOP_TEST(a_condition_tested_in_c_selects_what_sqlite_does, 4)
{
	uint64_t seed = _i;
	fixture_begin(_i, 400);
	for (int trial = 0; trial < 100; trial++) {
		struct text sql = { "" };
		add_condition(&sql, &seed, 2);
		ck_assert_msg(is_tested_in_c(sql.text), "%s", sql.text);
		expect_same_rows(sql.text);
	}
	fixture_end();
}

/* Of any shape, even those that the parser never makes. */
static struct predicate *random_predicate(uint64_t *seed, int depth)
{
	static const enum test tests[] = { TEST_AND, TEST_OR, TEST_NOT, TEST_IS_TRUE };
	if (!depth || !random_below(seed, 5))
		return predicate_parse(TABLE_DISK_IO, PICK(seed, plain_tests));
	enum test test = PICK(seed, tests);
	struct predicate *first = random_predicate(seed, depth - 1);
	return test == TEST_AND || test == TEST_OR ?
		       predicate_join(test, first, random_predicate(seed, depth - 1)) :
		       predicate_wrap(test, first);
}

LOOP_TEST(a_printed_predicate_selects_the_same_rows_in_sqlite, 4)
{
	uint64_t seed = _i;
	fixture_begin(_i, 300);
	for (int trial = 0; trial < 60; trial++) {
		AUTO(predicate_free) struct predicate *predicate = random_predicate(&seed, 4);
		AUTO_FREE char *sql = NULL;
		OK(predicate_print(TABLE_DISK_IO, predicate, &sql));
		expect_rows(&(struct selection){ .where = "merged >= 0", .subset = predicate },
			    sql);
		ck_assert_msg(is_tested_in_c(sql), "%s", sql);
		expect_same_rows(sql);
	}
	fixture_end();
}

TEST(a_subset_of_parts_leaves_where_to_test_whole_requests)
{
	static char *const conditions[] = { "size_bytes > 8192", "size_bytes + 0 > 8192" };
	fixture_begin(2, 400);
	AUTO(predicate_free) struct predicate *subset = predicate_parse(TABLE_DISK_IO, "pid > 811");
	for (size_t i = 0; i < ARRAY_SIZE(conditions); i++)
		expect_rows(
			&(struct selection){ .where = conditions[i], .subset = subset },
			"pid > 811 AND io_id IN (SELECT io_id FROM disk_io WHERE size_bytes > 8192)");
	fixture_end();
}

TEST(any_other_condition_is_left_to_sqlite)
{
	static const char *const others[] = {
		"pid = '811'",
		"path > 5",
		"size_bytes = 4096.5",
		"size_bytes > 4096 * 2",
		"pid = 811 = 0",
		"size_bytes < 1e30",
		"size_bytes < 99999999999999999999",
		"size_bytes = 0x1000",
		"pid = tid",
		"path = '/X' COLLATE NOCASE",
		"pid IS NULL IS NULL",
		"(pid) = 811",
		"pid LIKE '81%'",
		"deleted",
		"pid > 5 -- AND pid > 5000",
		"size_bytes << 1 = 8192",
		"path LIKE '%%' ESCAPE '%'",
		"pid IN ()",
		"pid BETWEEN 1 AND 900 AND 0",
		"trace = 't.db'",
		"pid = 811e-1",
		"pid IS NOT NULL = 0",
	};
	fixture_begin(1, 300);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		ck_assert_msg(!is_tested_in_c(others[i]), "%s", others[i]);
		expect_same_rows(others[i]);
	}
	fixture_end();
}

static void expect_conditions_hold(const struct pivot *pivot, const struct pivot_node *parent)
{
	for (const struct pivot_node *node = parent->first_child; node; node = node->next_sibling) {
		AUTO_FREE char *sql = node_sql(pivot, node);
		const char *view = pivot->plan.by_part ? "disk_io_part" : "disk_io";
		ck_assert_msg(is_tested_in_c(sql) &&
				      node->cells[0].integer ==
					      number("SELECT sum(DISTINCT io_id) FROM %s WHERE %s",
						     view, sql),
			      "%s", sql);
		expect_conditions_hold(pivot, node);
	}
}

TEST(the_condition_of_a_row_selects_what_it_holds_for_every_column)
{
	fixture_begin(3, 50);
	struct trace *trace = fixture_dataset->sources.items[0].trace;
	OK(trace_pause(trace));
	number("UPDATE file SET path = iif(id = 7, '[journal]', replace(path, '/d1/', '/it''s [a]*?/'))");
	ck_assert(!trace_resume(trace));
	for (size_t i = 0; column_at(TABLE_DISK_IO, i / 2); i++) {
		const struct column *column = column_at(TABLE_DISK_IO, i / 2);
		AUTO(pivot_free) struct pivot *pivot = NULL;
		struct arrangement arrangement = { column->field.name, "io_id:sum",
						   .depth = i % 2 ? 3 : 0,
						   .interval_ns = column_is(column, "interval") *
								  NS_PER_MS };
		OK(pivot_make(fixture_dataset, &(struct selection){ 0 }, &arrangement, i % 2 == 0,
			      &pivot));
		ck_assert(pivot->total->first_child);
		expect_conditions_hold(pivot, pivot->total);
	}
	fixture_end();
}

LOOP_TEST(a_listing_has_the_first_ios_in_the_order_of_sql, 3)
{
	static const char *const orders[][2] = {
		{ "-io_time", "io_time_ns DESC" },
		{ "size,-complete_time", "size_bytes, complete_time_ns DESC" },
		{ "path", "path NULLS LAST" },
	};
	fixture_begin(_i, _i ? 5000 : 41000);
	AUTO_PLAN struct plan plan = { 0 };
	AUTO_LISTING struct listing listing = { 0 };
	OK(plan_make(&(struct arrangement){ "disk", "size", orders[_i][0] },
		     &(struct plan_options){ 0 }, &plan));
	OK(listing_make(fixture_dataset, &(struct selection){ .where = "io_type = 'write'" }, &plan,
			&(struct listing_options){ 300 }, &listing));
	number("CREATE TEMP TABLE wanted AS SELECT io_id, size_bytes FROM disk_io WHERE io_type = 'write' "
	       "ORDER BY %s, io_id",
	       orders[_i][1]);
	EXPECT_EQUAL(listing.total, number("SELECT count(*) FROM wanted"));
	EXPECT_EQUAL(listing.count, 300);
	for (size_t i = 0; i < listing.count; i++) {
		struct cell size;
		EXPECT_EQUAL(listing_row(&listing, i, &size).io_id,
			     number("SELECT io_id FROM wanted WHERE rowid = %zu", i + 1));
		EXPECT_EQUAL(size.integer,
			     number("SELECT size_bytes FROM wanted WHERE rowid = %zu", i + 1));
	}
	fixture_end();
}

TEST(the_conditions_of_a_size_and_of_a_file_beneath_it_hold_together)
{
	fixture_begin(4, 300);
	AUTO(pivot_free) struct pivot *pivot = NULL;
	OK(pivot_make(fixture_dataset, &(struct selection){ 0 },
		      &(struct arrangement){ "size,path", "size" }, false, &pivot));
	for (const struct pivot_node *size = pivot->total->first_child; size;
	     size = size->next_sibling) {
		for (const struct pivot_node *file = size->first_child; file;
		     file = file->next_sibling) {
			AUTO_FREE char *outer = node_sql(pivot, size);
			AUTO_FREE char *inner = node_sql(pivot, file);
			EXPECT_EQUAL(is_tested_in_c(outer), true);
			EXPECT_EQUAL(
				file->cells[0].integer,
				number("SELECT sum(size_bytes) FROM disk_io_part WHERE %s AND %s",
				       outer, inner));
		}
	}
	fixture_end();
}
