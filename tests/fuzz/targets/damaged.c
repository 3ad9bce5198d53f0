/*
 * Reads a damaged trace. A whole trace is too large an input, so the input is a list of edits to
 * the kept trace of some format, or a random one with waits: to its bytes, as a bad disk makes, or
 * to its values, as sqlite3 can.
 */
#include <glob.h>

#include "../fuzz_import.h"
#include "analysis/profile.h"
#include "explain/explain.h"
#include "plot/report.h"
#include "query/annotate.h"
#include "query/describe.h"
#include "query/export.h"
#include "query/pivot.h"
#include "store/database.h"
#include "store/redaction.h"

/* tests/fuzz/run makes them, with pages so small that every table is a tree. */
#ifndef SOUND_TRACES
#define SOUND_TRACES "build-fuzz/sound"
#endif
#define PAGE_BYTES 512
#define COPY_PATH "redacted.db"

struct choices {
	uint8_t trace, use, in_log_mode;
};

enum edit_kind {
	SET_NUMBER,
	SET_OTHER_TYPE,
	DELETE_ROW,
	SET_BYTES,
	SET_PAGE_HEADER,
	CUT_SHORT,
	EDIT_KINDS
};

struct __attribute__((packed)) edit {
	uint8_t kind, table, column, row;
	int64_t value;
};

static void must(struct error *error)
{
	if (error)
		die(error->message);
}

/* Gives a name from the query's rows, counting round. */
static char *pick_name(sqlite3 *db, const char *from, int index)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
	AUTO_FREE char *sql =
		text_format("SELECT name FROM %s LIMIT 1 OFFSET %d %% (SELECT count(*) FROM %s)",
			    from, index, from);
	bool has_row;
	must(database_prepare(db, sql, &statement));
	must(statement_step(statement, &has_row));
	return strdup((const char *)sqlite3_column_text(statement, 0));
}

static void edit_value(sqlite3 *db, const struct edit *edit)
{
	static const char *const others[] = {
		"NULL", "''", "'read'", "'/a//b/'", "x'ff00'", "1e300"
	};
	AUTO_FREE char *table = pick_name(db, "sqlite_schema WHERE type = 'table'", edit->table);
	AUTO_FREE char *columns = text_format("pragma_table_info('%s')", table);
	AUTO_FREE char *key = pick_name(db, columns, 0);
	AUTO_FREE char *column = pick_name(db, columns, edit->column);
	enum edit_kind kind = edit->kind % EDIT_KINDS;
	AUTO_FREE char *value = kind == SET_NUMBER ?
					text_format("%lld", (long long)edit->value) :
					strdup(others[(uint64_t)edit->value % ARRAY_SIZE(others)]);
	AUTO_FREE char *change = kind == DELETE_ROW ?
					 text_format("DELETE FROM %s", table) :
					 text_format("UPDATE %s SET %s = %s", table, column, value);
	AUTO_FREE char *sql = text_format(
		"%s WHERE %s IN (SELECT %s FROM %s LIMIT %d OFFSET %d %% max(1, (SELECT count(*) FROM %s)))",
		change, key, key, table, edit->kind < 128 ? 1 : 50, edit->row, table);
	/* A constraint may refuse it. */
	error_free(database_execute(db, sql));
}

static void edit_bytes(uint8_t *bytes, sqlite3_int64 *size, const struct edit *edit)
{
	enum edit_kind kind = edit->kind % EDIT_KINDS;
	int64_t page = edit->table << 8 | edit->column;
	int64_t within =
		kind == SET_PAGE_HEADER ? edit->row % 16 : edit->row * 2 + edit->kind / 128;
	int64_t offset = (page * PAGE_BYTES + within) % *size;
	if (kind == CUT_SHORT)
		*size = MAX(offset, 1);
	else
		memcpy(bytes + offset, (const char *)edit + offsetof(struct edit, value),
		       MIN(1 + edit->kind / EDIT_KINDS % 8, *size - offset));
}

static void make_trace(const struct choices *choices, const struct edit *edits, size_t count)
{
	static glob_t sound;
	if (!sound.gl_pathc && glob(SOUND_TRACES "/*.db", 0, NULL, &sound) != 0)
		die("there is no trace in " SOUND_TRACES);
	AUTO(sqlite3_close_v2) sqlite3 *db = NULL;
	sqlite3_open(sound.gl_pathv[choices->trace % sound.gl_pathc], &db);
	/* The edits stay in the cache, and are never committed. */
	must(database_execute(db, "PRAGMA journal_mode = MEMORY; BEGIN"));
	for (const struct edit *edit = edits; edit < edits + count; edit++) {
		if (edit->kind % EDIT_KINDS < SET_BYTES)
			edit_value(db, edit);
	}
	sqlite3_int64 size;
	uint8_t *bytes = sqlite3_serialize(db, "main", &size, 0);
	if (!bytes)
		die("cannot hold the trace");
	/* In log mode SQLite reads the rows, and otherwise store/pages.c does. */
	bytes[18] = bytes[19] = choices->in_log_mode % 4 == 3 ? 2 : 1;
	for (const struct edit *edit = edits; edit < edits + count; edit++) {
		if (edit->kind % EDIT_KINDS >= SET_BYTES)
			edit_bytes(bytes, &size, edit);
	}
	FILE *file = fopen(TRACE_PATH, "we");
	if (!file || fwrite(bytes, size, 1, file) != 1 || fclose(file) != 0)
		die("cannot write the trace");
	sqlite3_free(bytes);
}

static struct error *note_width(void *width, const struct field *fields, size_t count)
{
	(void)fields;
	*(size_t *)width = count;
	return NULL;
}

static struct error *read_cells(void *width, const struct row *row)
{
	for (size_t i = 0; i < *(size_t *)width; i++) {
		if (row->cells[i].type == CELL_TEXT && strlen(row->cells[i].text) > MIB)
			die("a text is longer than its trace");
	}
	return NULL;
}

static size_t width;
static const struct row_sink sink = { &width, note_width, read_cells };
static const struct selection all, calls = { .table = TABLE_FILE_IO };

static struct error *summarise(struct dataset *dataset, const struct selection *selection,
			       const struct arrangement *arrangement)
{
	AUTO(pivot_free) struct pivot *pivot = NULL;
	TRY(pivot_make(dataset, selection, arrangement, true, &pivot));
	return pivot_emit(pivot, LAYOUT_LEAVES, &sink);
}

static struct error *export(struct dataset *dataset)
{
	TRY(describe_trace(dataset->sources.items[0].trace, true, &sink));
	TRY(export_rows(dataset, &all, &(struct export_options){ 0 }, &sink));
	return export_rows(dataset, &calls, &(struct export_options){ 0 }, &sink);
}

static struct error *summarise_requests(struct dataset *dataset)
{
	TRY(summarise(dataset, &all, &(struct arrangement){ "disk", "count,size,busy_time" }));
	TRY(summarise(dataset, &all, &(struct arrangement){ "process,path_tree", .top = 2 }));
	return summarise(dataset,
			 &(struct selection){ "commits", .where = "length(path) OR qd_init" },
			 &(struct arrangement){ "mark,annotation",
						"busy_time:rate,max_offset:stddev,queue_time:p50",
						.interval_ns = NS_PER_S });
}

static struct error *summarise_calls(struct dataset *dataset)
{
	return summarise(dataset, &calls,
			 &(struct arrangement){ "io_type,path",
						"size,thread_time,hit_rate,"
						"read_amplification,write_amplification" });
}

static struct error *analyse_waits(struct dataset *dataset)
{
	static const struct selection waits = { .table = TABLE_IO_WAIT };
	AUTO(profile_free) struct profile *profile = NULL;
	if (!dataset->sources.items[0].facts->has_tables[TABLE_IO_WAIT])
		return NULL;
	TRY(export_rows(dataset, &waits, &(struct export_options){ 0 }, &sink));
	TRY(summarise(dataset, &waits,
		      &(struct arrangement){ "reason,culprit,path_tree",
					     "count:rate,wait_time:avg,wait_time:p50,culprit_size",
					     "-wait_time", .top = 3, .single_ios = true }));
	return profile_make(dataset, &waits, &(struct profile_options){ 0 }, &profile);
}

static struct error *explain(struct dataset *dataset)
{
	AUTO(explanation_free) struct explanation *explanation = NULL;
	return explanation_make(dataset, &all, EVERY_TOPIC, &explanation);
}

static struct error *profile_stacks(struct dataset *dataset)
{
	AUTO(profile_free) struct profile *profile = NULL;
	return profile_make(dataset, &all, &(struct profile_options){ 0 }, &profile);
}

static struct error *report(struct dataset *dataset)
{
	AUTO(fclose) FILE *file = fopen("/dev/null", "we");
	return report_write(
		file, &(struct report_options){ dataset, NULL, &all,
						&(struct arrangement){ "process", "size,count" } });
}

static struct error *redact(struct dataset *dataset)
{
	AUTO_ALIASES struct aliases aliases = { 0 };
	return trace_redact(dataset->sources.items[0].trace, &aliases,
			    &(struct redaction_target){ COPY_PATH, true, "copy" });
}

static struct error *annotate(struct dataset *dataset)
{
	int64_t count;
	return annotate_selection(dataset, &(struct selection){ .where = "pid % 2" }, "x", &count);
}

/* A sum may be over several traces, so its overflow names none. */
static bool blames_the_input(const struct error *error)
{
	return error->kind == ERROR_USAGE || strstr(error->message, TRACE_PATH) ||
	       strstr(error->message, "64 bits");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct error *(*const uses[])(struct dataset *) = {
		export, summarise_requests, summarise_calls, explain, profile_stacks, report,
		redact, annotate,	    analyse_waits,
	};
	const struct choices *choices = (const struct choices *)data;
	if (size < sizeof(*choices))
		return 0;
	size_t edit_count = MIN((size - sizeof(*choices)) / sizeof(struct edit), 16);
	make_trace(choices, (const struct edit *)(choices + 1), edit_count);
	struct error *(*use)(struct dataset *) = uses[choices->use % ARRAY_SIZE(uses)];
	struct dataset *dataset = NULL;
	struct error *error =
		dataset_open((const char *[]){ TRACE_PATH }, 1, use == annotate, &dataset);
	if (!error)
		error = use(dataset);
	dataset_close(dataset);
	if (error && (!edit_count || !blames_the_input(error)))
		die(error->message);
	error_free(error);
	unlink(TRACE_PATH "-wal");
	unlink(TRACE_PATH "-shm");
	return 0;
}
