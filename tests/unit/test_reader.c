/* Opening traces in every state, and the columns against the views. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/text.h"
#include "query/export.h"
#include "query/pivot.h"
#include "random_trace.h"
#include "support.h"

#define NOBODY 65534

static const char *make_trace(int64_t io_count)
{
	const char *path = scratch_path("t.db");
	OK(make_random_trace(path, &(struct random_trace){ 1, io_count, 30 }));
	return path;
}

static int64_t stock_number(const char *path, const char *sql)
{
	AUTO(sqlite3_close_v2) sqlite3 *db = NULL;
	int64_t value;
	EXPECT_EQUAL(sqlite3_open(path, &db), SQLITE_OK);
	OK(database_number(db, sql, &value));
	return value;
}

static struct error *ignore_fields(void *target, const struct field *fields, size_t count)
{
	(void)target;
	(void)fields;
	return count == 1 ? NULL : error_new("%zu fields", count);
}

static struct error *keep_number(void *target, const struct row *row)
{
	*(int64_t *)target = row->cells[0].integer;
	return NULL;
}

static int64_t ask(struct trace *trace, const char *sql)
{
	int64_t value = UNKNOWN;
	OK(trace_run_sql(trace, sql, &(struct row_sink){ &value, ignore_fields, keep_number }));
	return value;
}

/* A process that commits 500 I/Os and two marks, and adds a mark each time it is continued. */
static pid_t start_recorder(const char *path)
{
	pid_t child = fork();
	ck_assert(child >= 0);
	if (child)
		return child;
	struct store_writer *store = NULL;
	OK(store_create(&(struct store_options){ path, .live = true }, &store));
	OK(fill_random_trace(store, &(struct random_trace){ 1, 500, 30 }));
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;) {
		OK(store_put_mark(store, 5, "committed a step later"));
		raise(SIGSTOP);
		OK(store_commit(store));
	}
}

static void await_step(pid_t recorder)
{
	int status;
	EXPECT_EQUAL(waitpid(recorder, &status, WUNTRACED), recorder);
	ck_assert(WIFSTOPPED(status));
}

static void kill_recorder(pid_t recorder)
{
	kill(recorder, SIGKILL);
	EXPECT_EQUAL(waitpid(recorder, NULL, 0), recorder);
}

TEST(a_live_trace_is_read_as_one_snapshot)
{
	const char *path = scratch_path("t.db");
	AUTO(trace_close) struct trace *early = NULL;
	AUTO(trace_close) struct trace *late = NULL;
	pid_t recorder = start_recorder(path);
	await_step(recorder);
	FAILS(trace_open(&(struct trace_options){ path, true }, &late), "still being recorded");
	OK(trace_open(&(struct trace_options){ path }, &early));
	kill(recorder, SIGCONT);
	await_step(recorder);
	OK(trace_open(&(struct trace_options){ path }, &late));
	EXPECT_EQUAL(ask(early, "SELECT count(*) FROM mark"), 2);
	EXPECT_EQUAL(ask(late, "SELECT count(*) FROM mark"), 3);
	ck_assert(trace_facts(late)->in_use && !trace_twin(late));
	kill_recorder(recorder);
}

/* Run 0 may write. The rest may not, and find the log and its index, the log alone, or neither. */
LOOP_TEST(a_killed_recording_opens_even_where_nothing_can_be_written, 4)
{
	const char *path = scratch_path("t.db"), *directory = scratch_path("");
	const char *files[] = { path, scratch_path("t.db-wal"), scratch_path("t.db-shm") };
	pid_t recorder = start_recorder(path);
	await_step(recorder);
	kill_recorder(recorder);
	if (_i == 2)
		EXPECT_EQUAL(unlink(files[2]), 0);
	if (_i == 3)
		stock_number(path, "PRAGMA wal_checkpoint");
	for (int i = 0; _i && i < MIN(3, 4 - _i); i++)
		EXPECT_EQUAL(chmod(files[i], 0444), 0);
	EXPECT_EQUAL(chmod(directory, _i ? 0555 : 0700), 0);
	bool drops_root = _i && !geteuid();
	EXPECT_EQUAL(drops_root ? seteuid(NOBODY) : 0, 0);

	AUTO(trace_close) struct trace *trace = NULL;
	struct error *error = trace_open(&(struct trace_options){ path }, &trace);
	EXPECT_EQUAL(drops_root ? seteuid(0) : 0, 0);
	EXPECT_EQUAL(chmod(directory, 0700), 0);
	OK(error);
	EXPECT_EQUAL(ask(trace, "SELECT count(*) FROM disk_io"), 500);
	EXPECT_EQUAL(trace_facts(trace)->marks.count, 2);
	EXPECT_EQUAL(trace_info_number(trace, "complete"), 0);
	ck_assert(!trace_facts(trace)->in_use);
}

static struct error *compare_fields(void *target, const struct field *fields, size_t count)
{
	EXPECT_EQUAL(count, sqlite3_column_count(target));
	for (size_t i = 0; i < count; i++)
		ck_assert_ptr_eq(column_named(TABLE_DISK_IO, sqlite3_column_name(target, i)),
				 column_named(TABLE_DISK_IO, fields[i].name));
	return NULL;
}

static struct error *compare_row(void *target, const struct row *row)
{
	sqlite3_stmt *view = target;
	EXPECT_EQUAL(sqlite3_step(view), SQLITE_ROW);
	for (int i = 0; i < sqlite3_column_count(view); i++) {
		const struct cell *cell = &row->cells[i];
		if (sqlite3_column_type(view, i) == SQLITE_TEXT)
			EXPECT_EQUAL(strcmp(cell->text, (const char *)sqlite3_column_text(view, i)),
				     0);
		else
			EXPECT_EQUAL(cell->type == CELL_NULL ? UNKNOWN : cell->integer,
				     column_number(view, i));
	}
	return NULL;
}

TEST(an_export_is_the_view_disk_io_part)
{
	const char *path = make_trace(3000);
	AUTO(dataset_close) struct dataset *dataset = NULL;
	AUTO(sqlite3_close_v2) sqlite3 *db = NULL;
	AUTO(sqlite3_finalize) sqlite3_stmt *view = NULL;
	OK(dataset_open(&path, 1, false, &dataset));
	EXPECT_EQUAL(sqlite3_open(path, &db), SQLITE_OK);
	OK(database_prepare(db, "SELECT * FROM disk_io_part", &view));
	OK(export_rows(dataset, &(struct selection){ 0 }, &(struct export_options){ 0 },
		       &(struct row_sink){ view, compare_fields, compare_row }));
	EXPECT_EQUAL(sqlite3_step(view), SQLITE_DONE);
}

static struct error *summarise(const char *path)
{
	static const struct arrangement arrangements[] = {
		{ "process,path_tree", .top = 2 },
		{ "mark,path", "busy_time:rate,max_offset:stddev,queue_time:p50",
		  .interval_ns = NS_PER_MS },
	};
	AUTO(dataset_close) struct dataset *dataset = NULL;
	TRY(dataset_open(&path, 1, false, &dataset));
	for (size_t i = 0; i < ARRAY_SIZE(arrangements); i++) {
		AUTO(pivot_free) struct pivot *pivot = NULL;
		TRY(pivot_make(dataset, &(struct selection){ 0 }, &arrangements[i], true, &pivot));
	}
	return NULL;
}

/* Some damage only changes a figure, which nothing can notice. None may crash or hang. */
TEST(random_damage_gives_an_error_that_names_the_trace)
{
	const char *path = make_trace(600);
	struct stat status;
	EXPECT_EQUAL(stat(path, &status), 0);
	AUTO_FREE char *sound = malloc(status.st_size);
	AUTO_CLOSE int fd = open(path, O_RDWR);
	EXPECT_EQUAL(read(fd, sound, status.st_size), status.st_size);
	uint64_t seed = 9;
	int refusals = 0;
	for (int round = 0; round < 300; round++) {
		EXPECT_EQUAL(pwrite(fd, sound, status.st_size, 0), status.st_size);
		for (int i = 0; i < 12; i++) {
			char byte = random_below(&seed, 256);
			EXPECT_EQUAL(pwrite(fd, &byte, 1, random_below(&seed, status.st_size)), 1);
		}
		struct error *error = summarise(path);
		ck_assert_msg(!error || strstr(error->message, "t.db") ||
				      text_starts_with(error->message, "--interval"),
			      "%s", error->message);
		refusals += !!error;
		error_free(error);
	}
	ck_assert_int_gt(refusals, 30);
}

static struct error *keep_fields(void *target, const struct io_row *row)
{
	VECTOR(int64_t) *values = target;
	for (int field = 0; field < IO_FIELD_COUNT; field++)
		TRY(vector_push(values, row->field[field]));
	return NULL;
}

/* A trace that is open to be annotated is read by SQLite, and any other from its pages. */
LOOP_TEST(the_pages_give_the_rows_that_sqlite_does, 3)
{
	const char *path = make_trace(3000);
	AUTO(sqlite3_close_v2) sqlite3 *db = NULL;
	AUTO_FREE char *reshaping = text_format(
		"UPDATE packed_io SET w1 = (1 - id %% 2 * 2) * (1 << id / 2 %% 63) - id / 126 %% 2;"
		"UPDATE packed_io_layout SET context_mask = 0, seek_bytes_word = 1, seek_bytes_mask = -1;"
		"DELETE FROM packed_io WHERE id %% 500 < 60; PRAGMA page_size = %d; VACUUM",
		(int[]){ 512, 8192, 65536 }[_i]);
	EXPECT_EQUAL(sqlite3_open(path, &db), SQLITE_OK);
	OK(database_execute(db, reshaping));
	AUTO(trace_close) struct trace *by_pages = NULL;
	AUTO(trace_close) struct trace *by_sqlite = NULL;
	OK(trace_open(&(struct trace_options){ path }, &by_pages));
	OK(trace_open(&(struct trace_options){ path, true }, &by_sqlite));
	uint64_t seed = _i;
	for (int trial = 0; trial < 100; trial++) {
		AUTO_VECTOR VECTOR(int64_t) got = { 0 };
		AUTO_VECTOR VECTOR(int64_t) wanted = { 0 };
		int64_t first_id = trial ? (int64_t)random_below(&seed, 3100) : 1;
		struct scan scan = {
			.fields = trial ? random_below(&seed, BIT(IO_NOTE)) : BIT(IO_NOTE) - 1,
			.first_id = first_id,
			.last_id = trial ? first_id + (int64_t)random_below(&seed, 900) - 20 : 3000,
			.backwards = trial % 2,
			.visit = keep_fields,
			.target = &got
		};
		OK(trace_scan(by_pages, &scan));
		scan.target = &wanted;
		OK(trace_scan(by_sqlite, &scan));
		EXPECT_EQUAL(got.count, trial ? wanted.count : 2640 * IO_FIELD_COUNT);
		for (size_t i = 0; i < wanted.count; i++)
			EXPECT_EQUAL(got.items[i], wanted.items[i]);
	}
}

TEST(an_io_with_text_for_a_number_is_damage)
{
	const char *path = make_trace(100);
	stock_number(path, "UPDATE packed_io SET w0 = 'big' WHERE id = 50");
	AUTO(trace_close) struct trace *trace = NULL;
	AUTO_VECTOR VECTOR(int64_t) got = { 0 };
	OK(trace_open(&(struct trace_options){ path }, &trace));
	FAILS(trace_scan(trace, &(struct scan){ BIT(IO_SIZE), .last_id = 100, .visit = keep_fields,
						.target = &got }),
	      "t.db is damaged");
}
