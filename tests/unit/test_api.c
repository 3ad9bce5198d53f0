/* The public library, against plain SQL on the views. */
#include <errno.h>
#include <fcntl.h>
#include <ioledger.h>
#include <math.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/text.h"
#include "random_trace.h"
#include "store/trace.h"
#include "support.h"

/* A public error is the core's own. */
#define WORKS(call) OK((struct error *)(call))
#define REFUSES(call, text) FAILS((struct error *)(call), text)
#define PIVOT(...) \
	(&(struct ioledger_pivot_options){ sizeof(struct ioledger_pivot_options), __VA_ARGS__ })
#define STACKS(...) \
	(&(struct ioledger_stack_options){ sizeof(struct ioledger_stack_options), __VA_ARGS__ })
#define COLUMNS(list) (&(struct ioledger_row_options){ sizeof(struct ioledger_row_options), list })

static sqlite3 *db;
static struct ioledger_traces *traces;
static struct ioledger_selection *selection;

/* `change` is SQL that is run on the trace before the library opens it. */
static void begin(uint64_t seed, int64_t io_count, const char *change)
{
	const char *path = scratch_path("t.db");
	OK(make_random_trace(path, &(struct random_trace){ seed, io_count, 30, true, true }));
	EXPECT_EQUAL(sqlite3_open(path, &db), SQLITE_OK);
	OK(database_execute(db, change));
	WORKS(ioledger_open(&path, 1, &traces));
	WORKS(ioledger_selection_new(&selection));
}

static void end(void)
{
	ioledger_selection_free(selection);
	ioledger_close(traces);
	EXPECT_EQUAL(sqlite3_close(db), SQLITE_OK);
}

/* The rows that SQL gives, which are taken one by one. */
static sqlite3_stmt *expected(const char *sql)
{
	sqlite3_stmt *rows;
	OK(database_prepare(db, sql, &rows));
	return rows;
}

static void expect_another(sqlite3_stmt *rows)
{
	EXPECT_EQUAL(sqlite3_step(rows), SQLITE_ROW);
}

static void expect_no_more(sqlite3_stmt *rows)
{
	EXPECT_EQUAL(sqlite3_stmt_busy(rows), true); /* there was at least one */
	EXPECT_EQUAL(sqlite3_step(rows), SQLITE_DONE);
	sqlite3_finalize(rows);
}

/* A blob stands for what is absent. */
static void expect_value(struct ioledger_value value, sqlite3_stmt *rows, int column)
{
	static const enum ioledger_type types[] = {
		[SQLITE_INTEGER] = IOLEDGER_INTEGER, [SQLITE_FLOAT] = IOLEDGER_REAL,
		[SQLITE_TEXT] = IOLEDGER_TEXT,	     [SQLITE_BLOB] = IOLEDGER_ABSENT,
		[SQLITE_NULL] = IOLEDGER_UNKNOWN,
	};
	EXPECT_EQUAL(value.type, types[sqlite3_column_type(rows, column)]);
	if (value.type == IOLEDGER_INTEGER)
		EXPECT_EQUAL(value.integer, sqlite3_column_int64(rows, column));
	if (value.type == IOLEDGER_INTEGER || value.type == IOLEDGER_REAL)
		EXPECT_EQUAL(fabs(value.real - sqlite3_column_double(rows, column)) < 1e-3, true);
	else
		EXPECT_EQUAL(!!isnan(value.real), true);
	EXPECT_EQUAL(value.text ? strcmp(value.text, column_text(rows, column)) : 1,
		     value.type != IOLEDGER_TEXT);
}

static int expect_row(void *rows, const struct ioledger_row *row)
{
	expect_another(rows);
	int count = sqlite3_column_count(rows);
	for (int i = 0; i < count; i++) {
		const char *name = ioledger_row_column(row, i)->name;
		if (strcmp(name, sqlite3_column_name(rows, i)) != 0)
			ck_abort_msg("%s is not %s", name, sqlite3_column_name(rows, i));
		expect_value(ioledger_row_value(row, i), rows, i);
	}
	EXPECT_EQUAL(!ioledger_row_column(row, count), true);
	EXPECT_EQUAL(ioledger_row_value(row, count).type, IOLEDGER_ABSENT);
	return 0;
}

static void expect_pivot(const struct ioledger_pivot_options *options, enum ioledger_layout layout,
			 const char *sql)
{
	struct ioledger_pivot *pivot;
	sqlite3_stmt *rows = expected(sql);
	WORKS(ioledger_pivot_new(traces, selection, options, &pivot));
	WORKS(ioledger_pivot_walk(pivot, layout, expect_row, rows));
	expect_no_more(rows);
	ioledger_pivot_free(pivot);
}

LOOP_TEST(rows_are_those_of_the_views, 2)
{
	begin(_i, 600, "");
	sqlite3_stmt *rows = expected("SELECT * FROM disk_io_part ORDER BY io_id");
	WORKS(ioledger_walk_rows(traces, NULL, NULL, expect_row, rows));
	expect_no_more(rows);

	WORKS(ioledger_select(selection, "table", "file_io"));
	rows = expected("SELECT * FROM file_io ORDER BY call_id");
	WORKS(ioledger_walk_rows(traces, selection, NULL, expect_row, rows));
	expect_no_more(rows);

	const char *sql = "SELECT *, 0.5 AS half, NULL AS none FROM file_io_link";
	rows = expected(sql);
	WORKS(ioledger_walk_sql(traces, 0, sql, expect_row, rows));
	expect_no_more(rows);
	end();
}
END_TEST

static const struct {
	const char *options[5], *sql;
} selections[] = {
	{ { "process", "post*", "process", "cc1" }, "process_name IN ('postgres', 'cc1')" },
	{ { "pid", "811,4100", "type", "write" }, "pid IN (811, 4100) AND io_type = 'write'" },
	{ { "path", "/var/db/", "disk", "sda" }, "path GLOB '/var/db/*' AND disk = 'sda'" },
	{ { "cgroup", "/user" }, "cgroup GLOB '/user/*'" },
	{ { "from", "0.01", "to", "20ms" }, "complete_time_ns >= 1e7 AND complete_time_ns < 2e7" },
	{ { "where", "size_bytes > 4096", "where", "io_id % 2" },
	  "size_bytes > 4096 AND io_id % 2" },
};

LOOP_TEST(each_option_selects_what_sql_does, ARRAY_SIZE(selections))
{
	begin(3, 600, "");
	for (const char *const *option = selections[_i].options; *option; option += 2) {
		AUTO_FREE char *short_lived = strdup(option[1]);
		WORKS(ioledger_select(selection, option[0], short_lived));
	}
	REFUSES(ioledger_select(selection, "pid", "77,x"), "--pid");
	REFUSES(ioledger_select(selection, "table", "fileio"), "did you mean 'file_io'?");
	AUTO_FREE char *sql = text_format(
		"SELECT io_id, path, size_bytes FROM disk_io_part WHERE %s ORDER BY io_id",
		selections[_i].sql);
	sqlite3_stmt *rows = expected(sql);
	WORKS(ioledger_walk_rows(traces, selection, COLUMNS("io_id,path,size"), expect_row, rows));
	expect_no_more(rows);
	end();
}
END_TEST

TEST(the_rows_of_pivots_are_those_of_group_by)
{
	begin(4, 1500, "");
	expect_pivot(PIVOT("pid,io_type", "count,io_time:avg,io_time:max", "pid,io_type"),
		     IOLEDGER_LEAVES,
		     "SELECT pid, io_type, sum(count) AS count, avg(io_time_ns) AS io_time_avg_ns,"
		     " max(io_time_ns) AS io_time_max_ns FROM (SELECT pid, io_type, io_time_ns,"
		     " sum(count) AS count FROM disk_io_part GROUP BY io_id, pid)"
		     " GROUP BY 1, 2 ORDER BY 1 NULLS LAST, 2");
	expect_pivot(PIVOT("disk", "size", "disk"), IOLEDGER_SUBTOTALS,
		     "SELECT 0 AS level, x'00' AS disk, sum(size_bytes) AS size_bytes FROM disk_io"
		     " UNION ALL SELECT 1, disk, sum(size_bytes) FROM disk_io GROUP BY 2");
	WORKS(ioledger_select(selection, "where", "state = 'complete'"));
	expect_pivot(PIVOT(.columns = "count", .interval_ns = 10000000), IOLEDGER_LEAVES,
		     "SELECT complete_time_ns / 10000000 * 10000000 AS interval_ns,"
		     " count(*) AS count FROM disk_io WHERE state = 'complete' GROUP BY 1");
	WORKS(ioledger_select(selection, "table", "file_io"));
	expect_pivot(PIVOT("io_type", "thread_time", "io_type"), IOLEDGER_LEAVES,
		     "SELECT io_type, sum(thread_time_ns) AS thread_time_ns FROM file_io"
		     " WHERE state = 'complete' GROUP BY 1");
	end();
}
END_TEST

static void expect_nodes(const struct ioledger_pivot *pivot, const struct ioledger_node *node,
			 sqlite3_stmt *rows)
{
	for (; node; node = ioledger_node_next(node)) {
		expect_another(rows);
		EXPECT_EQUAL(ioledger_node_get_kind(node), column_number(rows, 0));
		EXPECT_EQUAL(ioledger_node_level(node), column_number(rows, 1));
		expect_value(ioledger_node_key(node), rows, 2);
		expect_value(ioledger_pivot_value(pivot, node, 0), rows, 3);
		EXPECT_EQUAL(ioledger_node_rest_count(node), column_number(rows, 4));
		EXPECT_EQUAL(ioledger_pivot_value(pivot, node, 1).type, IOLEDGER_ABSENT);
		expect_nodes(pivot, ioledger_node_child(node), rows);
	}
}

TEST(a_tree_has_directories_and_a_rest_and_outlives_its_traces)
{
	begin(5, 1500, "");
	struct ioledger_pivot *pivot;
	WORKS(ioledger_select(selection, "path", "/var"));
	WORKS(ioledger_pivot_new(traces, selection,
				 PIVOT("path_tree,pid", "size", "-size,-count", 1, 1), &pivot));
	ioledger_selection_free(TAKE(selection));
	ioledger_close(TAKE(traces));
	sqlite3_stmt *rows = expected(
		"WITH g AS (SELECT pid, sum(size_bytes) AS size FROM disk_io_part"
		"  WHERE path GLOB '/var/*' GROUP BY 1)"
		" SELECT 0, -1, x'00', sum(size), 0 FROM g"
		" UNION ALL SELECT 2, 0, '/var', sum(size), 0 FROM g"
		" UNION ALL SELECT 1, 1, pid, max(size), 0 FROM g"
		" UNION ALL SELECT 3, 1, x'00', sum(size) - max(size), count(*) - 1 FROM g");
	expect_nodes(pivot, ioledger_pivot_total(pivot), rows);
	expect_no_more(rows);
	ck_assert_str_eq(ioledger_pivot_level(pivot, 1)->name, "pid");
	ck_assert_str_eq(ioledger_pivot_column(pivot, 0)->title, "Size");
	ck_assert(!ioledger_pivot_level(pivot, 2) && !ioledger_pivot_column(pivot, 1));
	ioledger_pivot_free(pivot);
	end();
}
END_TEST

TEST(columns_have_units_and_nothing_has_a_count_but_no_average)
{
	static const enum ioledger_unit units[] = {
		IOLEDGER_UNIT_DURATION_NS, IOLEDGER_UNIT_COUNT,
		IOLEDGER_UNIT_BYTES,	   IOLEDGER_UNIT_OFFSET_BYTES,
		IOLEDGER_UNIT_INSTANT_NS,  IOLEDGER_UNIT_PERCENT,
		IOLEDGER_UNIT_PER_SECOND,  IOLEDGER_UNIT_BYTES_PER_SECOND,
		IOLEDGER_UNIT_NONE,
	};
	begin(6, 50, "");
	struct ioledger_pivot *pivot;
	WORKS(ioledger_select(selection, "process", "nobody"));
	WORKS(ioledger_pivot_new(traces, selection,
				 PIVOT("disk", "io_time:avg,count,size,min_offset,init_time,"
					       "size:share,count:rate,size:rate,path"),
				 &pivot));
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		EXPECT_EQUAL(ioledger_pivot_column(pivot, i)->unit, units[i]);
	const struct ioledger_node *total = ioledger_pivot_total(pivot);
	ck_assert_ptr_null(ioledger_node_child(total));
	EXPECT_EQUAL(ioledger_pivot_value(pivot, total, 0).type, IOLEDGER_ABSENT);
	EXPECT_EQUAL(ioledger_pivot_value(pivot, total, 1).type, IOLEDGER_INTEGER);
	ioledger_pivot_free(pivot);
	end();
}
END_TEST

#define ADD_STACKS                                                                      \
	"REPLACE INTO stack VALUES (1, 'app!main;app!save;libc.so.6!write;kernel!io')," \
	" (2, 'app!main;libc.so.6!read;kernel!io'), (3, 'BROKEN;app!save');"            \
	"UPDATE context SET stack = nullif(id % 4, 0)"

static void expect_stacks(const struct ioledger_stacks *stacks, const char *sql)
{
	sqlite3_stmt *rows = expected(sql);
	const struct ioledger_stack *stack;
	for (size_t i = 0; (stack = ioledger_stacks_at(stacks, i)); i++) {
		char text[256], *next = text;
		for (size_t depth = 0; depth < stack->depth; depth++) {
			const struct ioledger_frame *frame =
				ioledger_stacks_frame(stacks, i, depth);
			ck_assert_uint_lt(frame->id, ioledger_stacks_frame_count(stacks));
			next = stpcpy(stpcpy(next, depth ? ";" : ""), frame->name);
		}
		ck_assert_ptr_null(ioledger_stacks_frame(stacks, i, stack->depth));
		expect_another(rows);
		ck_assert_str_eq(text, column_text(rows, 0));
		EXPECT_EQUAL(stack->weight, column_number(rows, 1));
		EXPECT_EQUAL(stack->io_count, column_number(rows, 2));
	}
	expect_no_more(rows);
}

TEST(waits_and_their_stacks_are_those_of_the_view)
{
	struct ioledger_stacks *stacks;
	begin(12, 600, "");
	WORKS(ioledger_select(selection, "table", "io_wait"));
	sqlite3_stmt *rows = expected("SELECT * FROM io_wait ORDER BY wait_id");
	WORKS(ioledger_walk_rows(traces, selection, NULL, expect_row, rows));
	expect_no_more(rows);

	WORKS(ioledger_select(selection, "reason", "lock,queue"));
	WORKS(ioledger_select(selection, "culprit", "rsync"));
	WORKS(ioledger_stacks_new(traces, selection, STACKS(.by = "none"), &stacks));
	expect_stacks(stacks,
		      "SELECT stack, sum(wait_time_ns), sum(count) FROM io_wait WHERE reason"
		      " IN ('lock', 'queue') AND culprit_name = 'rsync' GROUP BY 1");
	ck_assert(ioledger_stacks_at(stacks, 1) && !ioledger_stacks_warning(stacks, 0));
	ioledger_stacks_free(stacks);
	end();
}
END_TEST

TEST(stacks_weigh_what_sql_sums)
{
	begin(7, 1500, ADD_STACKS);
	struct ioledger_stacks *stacks;
	WORKS(ioledger_stacks_new(traces, NULL, NULL, &stacks));
	expect_stacks(stacks, "SELECT 'Process ' || coalesce(process_name, '[unknown]') || ';' ||"
			      " coalesce(stack, '[no stack]'), sum(size_bytes), sum(count)"
			      " FROM disk_io_part GROUP BY 1");
	ck_assert_ptr_null(ioledger_stacks_warning(stacks, 0));
	EXPECT_EQUAL(ioledger_stacks_frame(stacks, 0, 0)->kind, IOLEDGER_FRAME_LABEL);
	EXPECT_EQUAL(ioledger_stacks_frame(stacks, 0, 1)->kind, IOLEDGER_FRAME_BROKEN);
	ioledger_stacks_free(stacks);

	WORKS(ioledger_select(selection, "type", "write"));
	WORKS(ioledger_stacks_new(traces, selection,
				  STACKS("io_time", "none", .group_patterns = "libc->C",
					 .fold_patterns = "save;misspelt",
					 .include_patterns = "kernel",
					 .exclude_patterns = "BROKEN"),
				  &stacks));
	ioledger_close(TAKE(traces));
	expect_stacks(stacks, "SELECT 'app!main;C;kernel!io', sum(io_time_ns), sum(count)"
			      " FROM (SELECT io_time_ns, sum(count) AS count FROM disk_io_part"
			      " WHERE io_type = 'write' AND stack GLOB '*!io' GROUP BY io_id)");
	EXPECT_EQUAL(ioledger_stacks_frame(stacks, 0, 0)->kind, IOLEDGER_FRAME_PROGRAM);
	EXPECT_EQUAL(ioledger_stacks_frame(stacks, 0, 1)->kind, IOLEDGER_FRAME_LIBRARY);
	EXPECT_EQUAL(ioledger_stacks_frame(stacks, 0, 2)->kind, IOLEDGER_FRAME_KERNEL);
	ck_assert_str_eq(ioledger_stacks_metric(stacks)->name, "io_time_ns");
	ck_assert_ptr_nonnull(strstr(ioledger_stacks_warning(stacks, 0), "misspelt"));
	ioledger_stacks_free(stacks);
	end();
}
END_TEST

TEST(facts_and_warnings_are_told)
{
	begin(8, 200,
	      "REPLACE INTO info VALUES ('lost_ios', 12);"
	      "UPDATE device SET backing_disk = 'sda' WHERE name = 'sdb'");
	sqlite3_stmt *rows = expected("SELECT key, value FROM trace_info"
				      " UNION ALL SELECT 'ios', count(*) FROM disk_io"
				      " UNION ALL VALUES ('mark.2.text', 'load'),"
				      " ('disk.sdb.size_bytes', NULL), ('no such key', x'00')");
	while (sqlite3_step(rows) == SQLITE_ROW)
		expect_value(ioledger_fact(traces, 0, column_text(rows, 0)), rows, 1);
	sqlite3_finalize(rows);
	size_t count = 0;
	for (const char *key; (key = ioledger_fact_key(traces, 0, count)); count++)
		ck_assert_int_ne(ioledger_fact(traces, 0, key).type, IOLEDGER_ABSENT);
	ck_assert_uint_gt(count, 10);
	ck_assert(!ioledger_fact_key(traces, 1, 0) && !ioledger_fact(traces, 1, "ios").type);
	ck_assert_ptr_nonnull(strstr(ioledger_warning(traces, 0), "lost 12 I/Os"));
	ck_assert_ptr_null(ioledger_warning(traces, 1));

	struct ioledger_pivot *pivot;
	struct ioledger_stacks *stacks;
	WORKS(ioledger_pivot_new(traces, NULL, NULL, &pivot));
	WORKS(ioledger_stacks_new(traces, NULL, STACKS(.fold_percent = 100), &stacks));
	ck_assert_ptr_nonnull(strstr(ioledger_pivot_warning(pivot, 0), "counted on both"));
	ck_assert_ptr_nonnull(strstr(ioledger_stacks_warning(stacks, 0), "has no stacks"));
	expect_stacks(stacks, "SELECT '[folded]', sum(size_bytes), count(*) FROM disk_io");
	ioledger_pivot_free(pivot);
	ioledger_stacks_free(stacks);
	end();
}
END_TEST

/* Enough rows for a second thread, which opens the file again. */
TEST(several_traces_stay_the_same_ones_in_another_directory)
{
	begin(9, 100, "");
	EXPECT_EQUAL(chdir(scratch_path(".")) | mkdir("other", 0700), 0);
	OK(make_random_trace("u.db", &(struct random_trace){ 10, 41000, 30 }));
	OK(make_random_trace("other/u.db", &(struct random_trace){ 11, 100, 30 }));
	OK(database_execute(db, "ATTACH 'u.db' AS u"));
	ioledger_close(traces);
	WORKS(ioledger_open((const char *[]){ "t.db", "u.db" }, 2, &traces));
	EXPECT_EQUAL(chdir("other"), 0);
	expect_pivot(PIVOT("trace", "min_offset:sum", "trace"), IOLEDGER_LEAVES,
		     "SELECT trace, sum(min_offset_bytes) AS min_offset_sum_bytes FROM main.disk_io"
		     " UNION ALL SELECT trace, sum(min_offset_bytes) FROM u.disk_io");
	EXPECT_EQUAL(ioledger_fact(traces, 1, "ios").integer, 41000);
	sqlite3_stmt *rows = expected("SELECT 41000 AS n");
	WORKS(ioledger_walk_sql(traces, 1, "SELECT max(io_id) AS n FROM disk_io", expect_row,
				rows));
	expect_no_more(rows);
	end();
}
END_TEST

static int stop_at_third(void *count, const struct ioledger_row *row)
{
	(void)row;
	return ++*(int *)count == 3;
}

static int query_and_close(void *count, const struct ioledger_row *row)
{
	if (traces)
		REFUSES(ioledger_walk_rows(traces, NULL, NULL, stop_at_third, count), "busy");
	ioledger_close(TAKE(traces));
	return stop_at_third(count, row);
}

TEST(a_visitor_may_stop_or_close_but_not_query)
{
	begin(12, 100, "");
	struct ioledger_pivot *pivot;
	int counts[4] = { 0 };
	WORKS(ioledger_walk_rows(traces, NULL, NULL, stop_at_third, &counts[0]));
	WORKS(ioledger_walk_sql(traces, 0, "SELECT * FROM disk_io", stop_at_third, &counts[1]));
	WORKS(ioledger_pivot_new(traces, NULL, PIVOT("path"), &pivot));
	WORKS(ioledger_pivot_walk(pivot, IOLEDGER_LEAVES, stop_at_third, &counts[2]));
	ioledger_pivot_free(pivot);
	WORKS(ioledger_walk_rows(traces, NULL, NULL, query_and_close, &counts[3]));
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		EXPECT_EQUAL(counts[i], 3);
	end();
}
END_TEST

static void *sum_with_own_traces(void *path)
{
	struct ioledger_traces *own;
	struct ioledger_pivot *pivot;
	WORKS(ioledger_open((const char *[]){ path }, 1, &own));
	WORKS(ioledger_pivot_new(own, selection, PIVOT("path", "io_time:max"), &pivot));
	ioledger_close(own);
	return pivot;
}

TEST(threads_share_a_file_and_a_selection)
{
	begin(13, 2000, "");
	WORKS(ioledger_select(selection, "type", "read"));
	sqlite3_stmt *rows = expected("SELECT max(io_time_ns) FROM disk_io WHERE io_type = 'read'");
	expect_another(rows);
	pthread_t threads[4];
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		EXPECT_EQUAL(pthread_create(&threads[i], NULL, sum_with_own_traces,
					    (void *)scratch_path("t.db")),
			     0);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		void *pivot;
		EXPECT_EQUAL(pthread_join(threads[i], &pivot), 0);
		expect_value(ioledger_pivot_value(pivot, ioledger_pivot_total(pivot), 0), rows, 0);
		ioledger_pivot_free(pivot);
	}
	expect_no_more(rows);
	end();
}
END_TEST

TEST(options_from_a_newer_header_work_unless_a_new_one_is_set)
{
	begin(14, 50, "");
	struct {
		struct ioledger_pivot_options known;
		int64_t added;
	} newer = { { sizeof(newer), .columns = "count" } };
	expect_pivot(&newer.known, IOLEDGER_LEAVES, "SELECT count(*) AS count FROM disk_io");
	struct ioledger_pivot *pivot;
	newer.added = 1;
	REFUSES(ioledger_pivot_new(traces, NULL, &newer.known, &pivot), "use a newer one");
	newer.known.size = 0;
	REFUSES(ioledger_pivot_new(traces, NULL, &newer.known, &pivot), "set it to their sizeof");
	end();
}
END_TEST

TEST(errors_name_their_cause_and_leave_no_handle)
{
	begin(15, 50, "");
	struct ioledger_traces *other = traces;
	const char *paths[] = { scratch_path("t.db"), scratch_path("t.db"), "absent.db", NULL };
	struct ioledger_error *error = ioledger_open(paths + 2, 1, &other);
	EXPECT_EQUAL(ioledger_error_get_kind(error), IOLEDGER_ERROR_FAILED);
	EXPECT_EQUAL(ioledger_error_errno(error), ENOENT);
	ck_assert(!other && strstr(ioledger_error_message(error), "absent.db: No such file"));
	ioledger_error_free(error);
	REFUSES(ioledger_open(paths, 2, &other), "the same file");
	REFUSES(ioledger_open(paths, 0, &other), "at least one");
	REFUSES(ioledger_open(paths + 3, 1, &other), "path is NULL");

	struct ioledger_pivot *pivot = (void *)paths;
	error = ioledger_pivot_new(traces, NULL, PIVOT("proces"), &pivot);
	EXPECT_EQUAL(ioledger_error_get_kind(error), IOLEDGER_ERROR_USAGE);
	ck_assert_ptr_null(pivot);
	REFUSES(error, "did you mean 'process'?");
	REFUSES(ioledger_pivot_new(traces, NULL, PIVOT(.top = -1), &pivot), "negative");
	REFUSES(ioledger_pivot_new(NULL, NULL, NULL, &pivot), "traces is NULL");
	WORKS(ioledger_pivot_new(traces, NULL, NULL, &pivot));
	REFUSES(ioledger_pivot_walk(pivot, 2, expect_row, NULL), "no layout 2");
	ioledger_pivot_free(pivot);
	REFUSES(ioledger_walk_rows(traces, NULL, NULL, NULL, NULL), "visit is NULL");
	REFUSES(ioledger_walk_sql(traces, 0, "DELETE FROM io", expect_row, NULL), "only read");
	REFUSES(ioledger_walk_sql(traces, 1, "SELECT 1", expect_row, NULL), "no trace 1");
	REFUSES(ioledger_select(selection, "proces", "x"), "did you mean 'process'?");

	struct ioledger_stacks *stacks;
	REFUSES(ioledger_stacks_new(traces, NULL, STACKS(.fold_percent = NAN), &stacks),
		"0 to 100");
	WORKS(ioledger_select(selection, "from", "lod"));
	REFUSES(ioledger_stacks_new(traces, selection, NULL, &stacks), "did you mean 'load'?");
	WORKS(ioledger_select(selection, "table", "file_io"));
	REFUSES(ioledger_stacks_new(traces, selection, NULL, &stacks), "file_io has no stacks");
	end();
}
END_TEST

/* By a program of its own, since a forked child would share SQLite's record of this one's locks. */
static bool another_process_can_change(const char *path)
{
	pid_t child = fork();
	if (!child) {
		dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
		execlp("sqlite3", "sqlite3", path,
		       "INSERT INTO mark (time_ns, text) VALUES (1, 'x')", NULL);
		_exit(127);
	}
	int status;
	EXPECT_EQUAL(waitpid(child, &status, 0), child);
	return !status;
}

TEST(a_trace_stays_as_it_was_though_its_file_is_opened_again)
{
	begin(1, 100, "");
	const char *path = scratch_path("t.db");
	struct ioledger_traces *again = NULL;
	WORKS(ioledger_open(&path, 1, &again));
	ioledger_close(again);
	close(open(path, O_RDONLY));
	ck_assert(!another_process_can_change(path));
	end();
	ck_assert(another_process_can_change(path));
}
