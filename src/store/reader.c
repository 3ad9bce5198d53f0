#include "store/reader.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "store/hot_journal.h"
#include "store/info_keys.h"
#include "store/replacement.h"
#include "store/schema.h"
#include "store/trace_file.h"
#include "store/upgrade.h"

#define LOCK_WAIT_MS 5000
/* Another writer may be copying a large trace. */
#define WRITER_WAIT_MS 120000
#define MAX_OPENINGS 1000

/* The parts of SQLite's file header that are needed before SQLite is let at the file. */
struct header {
	char magic[16];
	uint16_t page_bytes;
	uint8_t write_version;
	uint8_t unused[49];
	uint32_t application_id;
};
#define LOG_MODE_VERSION 2

static struct error *read_header(struct trace *trace, struct header *header)
{
	const char *path = trace->facts.path;
	int fd = trace->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat status;
	if (fd < 0 && errno == EACCES)
		return error_new(
			"cannot open %s: Permission denied; a trace is private to the user "
			"who made it, so read it as that user or with sudo",
			path);
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_system(errno, "cannot open %s", path);
	if (!S_ISREG(status.st_mode))
		return error_new("%s is not a trace: it is not a regular file", path);
	ssize_t length = read(fd, header, sizeof(*header));
	if (length < 0)
		return error_system(errno, "cannot read %s", path);
	if (!length)
		return error_new("%s is not a trace: it is empty", path);
	if (memcmp(header->magic, "SQLite format 3", sizeof(header->magic)) != 0)
		return error_new("%s is not a trace; if another tool made it, convert it with "
				 "'ioledger import'",
				 path);
	if (length < (ssize_t)sizeof(*header))
		return trace_damaged(trace, "it ends within its header");
	if (be32toh(header->application_id) != TRACE_APPLICATION_ID)
		return error_new("%s is not a trace: it is another program's SQLite database",
				 path);
	return NULL;
}

/* SQLite would fill out a cut page with zeros. In log mode, the log may hold the rest. */
static struct error *check_length(const struct trace *trace, const struct header *header)
{
	struct stat status;
	if (fstat(trace->fd, &status) != 0)
		return error_system(errno, "cannot read %s", trace->facts.path);
	int page_bytes = be16toh(header->page_bytes);
	if (header->write_version != LOG_MODE_VERSION && page_bytes && status.st_size % page_bytes)
		return trace_damaged(trace, "it ends within a page");
	return NULL;
}

/* Each way to open a file: the end of its URI, and how to take the snapshot. */
struct way_in {
	const char *parameters, *begin;
	int flags;
};

#define SNAPSHOT "BEGIN; SELECT count(*) FROM sqlite_schema"

static const struct way_in reading = { "", SNAPSHOT, SQLITE_OPEN_READONLY };
/* Only for the lock, which keeps other writers out. The file itself is never written. */
static const struct way_in writing = { "", "BEGIN IMMEDIATE", SQLITE_OPEN_READWRITE };
/* For log mode on read-only media, where SQLite can make neither the log's index nor the log. */
static const struct way_in reading_bare_log = { "?vfs=unix-none",
						"PRAGMA locking_mode = EXCLUSIVE;" SNAPSHOT,
						SQLITE_OPEN_READONLY };
static const struct way_in reading_without_log = { "?immutable=1", SNAPSHOT, SQLITE_OPEN_READONLY };

static char *file_uri(const char *path, const char *parameters)
{
	char *uri = malloc(sizeof("file://") + 3 * strlen(path) + strlen(parameters));
	if (!uri)
		return NULL;
	char *end = stpcpy(uri, *path == '/' ? "file://" : "file:./");
	for (; *path; path++)
		end += sprintf(end, strchr("%?#", *path) ? "%%%02x" : "%c", *path);
	stpcpy(end, parameters);
	return uri;
}

static struct error *connect(struct trace *trace, const struct way_in *way, int wait_ms)
{
	sqlite3_close_v2(TAKE(trace->db));
	AUTO_FREE char *uri = file_uri(trace->facts.path, way->parameters);
	if (!uri)
		return error_no_memory();
	if (sqlite3_open_v2(uri, &trace->db, way->flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
			    NULL) != SQLITE_OK)
		return database_error(trace->db);
	sqlite3_busy_timeout(trace->db, wait_ms);
	TRY(harden_connection(trace->db));
	return database_execute(trace->db, way->begin);
}

static struct error *connect_to_read(struct trace *trace, bool in_log_mode)
{
	struct error *error = connect(trace, &reading, LOCK_WAIT_MS);
	if (error && trace->db && sqlite3_extended_errcode(trace->db) == SQLITE_READONLY_ROLLBACK) {
		error_free(error);
		TRY(hot_journal_roll_back(sqlite3_db_filename(trace->db, "main"), LOCK_WAIT_MS));
		error = connect(trace, &reading, LOCK_WAIT_MS);
	}
	int status = error && trace->db ? sqlite3_errcode(trace->db) : SQLITE_OK;
	if (!in_log_mode || trace->facts.in_use ||
	    (status != SQLITE_CANTOPEN && status != SQLITE_READONLY))
		return error;
	error_free(error);
	const char *log_path = sqlite3_filename_wal(sqlite3_db_filename(trace->db, "main"));
	return connect(trace, access(log_path, F_OK) ? &reading_without_log : &reading_bare_log, 0);
}

struct schema_check {
	const struct trace *trace;
	sqlite3_stmt *find;
};

static struct error *check_object(void *target, sqlite3_stmt *expected)
{
	struct schema_check *check = target;
	bool found;
	sqlite3_reset(check->find);
	for (int i = 0; i < 2; i++)
		sqlite3_bind_value(check->find, i + 1, sqlite3_column_value(expected, i));
	TRY(trace_blame(check->trace, statement_step(check->find, &found)));
	if (found && sqlite3_column_int(check->find, 0))
		return NULL;
	return error_new(
		"%s is not a trace as ioledger writes them: its '%s' is missing or altered",
		check->trace->facts.path, column_text(expected, 0));
}

/* Every table and view must be ours to the letter. What a user has added is never run. */
static struct error *verify_schema(const struct trace *trace, sqlite3 *model)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *find = NULL;
	TRY(trace_blame(trace, database_prepare(trace->db,
						"SELECT min(sql IS ?2) FROM sqlite_schema "
						"WHERE name = ?1 COLLATE NOCASE",
						&find)));
	return database_each_row(model, "SELECT name, sql FROM sqlite_schema", check_object,
				 &(struct schema_check){ trace, find });
}

static struct error *reach_newest_format(struct trace *trace)
{
	int64_t format;
	TRY(trace_blame(trace, database_number(trace->db, "PRAGMA user_version", &format)));
	if (format < 1)
		return trace_damaged(trace, "it names no format");
	if (format > NEWEST_FORMAT)
		return error_new("%s has format %d, and this ioledger reads up to format %d; "
				 "use a newer ioledger",
				 trace->facts.path, (int)format, NEWEST_FORMAT);
	trace->facts.format = format;
	AUTO(sqlite3_close_v2) sqlite3 *model = NULL;
	TRY(schema_model(format, &model));
	TRY(verify_schema(trace, model));
	if (format == NEWEST_FORMAT)
		return NULL;
	TRY(upgrade_views(&trace->views_sql));
	return trace_blame(trace, database_execute(trace->db, trace->views_sql));
}

static struct error *connect_to_annotate(struct trace *trace)
{
	const char *path = trace->facts.path;
	if (trace->facts.is_being_recorded)
		return error_new(
			"%s is still being recorded; annotate it after 'ioledger stop', or "
			"use 'ioledger mark' now",
			path);
	if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
		return error_system(errno, "cannot change %s", path);
	struct error *error = connect(trace, &writing, WRITER_WAIT_MS);
	if (error && sqlite3_errcode(trace->db) == SQLITE_BUSY)
		return error_wrap(error, "another program is changing %s", path);
	return trace_blame(trace, error);
}

static bool has_log(const struct trace *trace)
{
	struct stat status;
	return stat(sqlite3_filename_wal(sqlite3_db_filename(trace->db, "main")), &status) == 0 &&
	       status.st_size;
}

/* SQLite uses a log that lies beside the file, whatever the header says. */
static struct error *note_journal_mode(void *target, sqlite3_stmt *row)
{
	const char *mode = column_text(row, 0);
	((struct trace *)target)->is_settled = mode && strcmp(mode, "wal") != 0;
	return NULL;
}

/* An empty log is missing too: SQLite leaves one behind when it reads a trace that has none. */
static struct error *look_for_log(struct trace *trace)
{
	struct trace_facts *facts = &trace->facts;
	struct stat status;
	bool is_link = lstat(facts->path, &status) == 0 && S_ISLNK(status.st_mode);
	AUTO_FREE char *real_path = realpath(facts->path, NULL);
	if (!real_path)
		return error_system(errno, "cannot open %s", facts->path);
	facts->in_use = trace_file_in_use(real_path);
	AUTO_FREE char *log_path = text_format("%s-wal", is_link ? real_path : facts->path);
	if (!log_path)
		return error_no_memory();
	bool is_missing = stat(log_path, &status) == 0 ? !status.st_size : errno == ENOENT;
	return is_missing && !facts->is_being_recorded ?
		       pool_keep(&trace->facts.texts, log_path, &facts->missing_log) :
		       NULL;
}

static struct trace *new_trace(void)
{
	struct trace *trace = calloc(1, sizeof(*trace));
	if (trace)
		trace->fd = -1;
	return trace;
}

static struct error *take_snapshot(struct trace *trace, const struct trace_options *options)
{
	struct header header = { 0 };
	TRY(pool_keep(&trace->facts.texts, options->path, &trace->facts.path));
	TRY(read_header(trace, &header));
	bool in_log_mode = header.write_version == LOG_MODE_VERSION;
	trace->facts.is_being_recorded = trace_file_is_being_made(trace->fd);
	if (in_log_mode)
		TRY(look_for_log(trace));
	TRY(trace_blame(trace, connect_to_read(trace, in_log_mode)));
	TRY(check_length(trace, &header));
	if (options->for_annotating)
		return connect_to_annotate(trace);
	trace_file_set_read_lock(trace->fd, true);
	return in_log_mode ? NULL :
			     trace_each_row(trace, "PRAGMA journal_mode", note_journal_mode, trace);
}

/* Leaves *result NULL if the file was replaced meanwhile, and is to be opened again. */
static struct error *try_to_open(const struct trace_options *options, struct trace **result)
{
	AUTO(trace_close) struct trace *trace = new_trace();
	if (!trace)
		return error_no_memory();
	struct error *error = take_snapshot(trace, options);
	if (trace->fd >= 0 && trace_file_has_moved(trace->fd, options->path)) {
		error_free(error);
		return NULL;
	}
	TRY(error);
	TRY(reach_newest_format(trace));
	TRY(trace_blame(trace, facts_load(&trace->facts, trace->db)));
	if (options->for_annotating && has_log(trace))
		return trace_absorb_log(trace);
	/* That is written last, so a file that has it needs no log. */
	if (trace_info_number(trace, INFO_COMPLETE) == 1)
		trace->facts.missing_log = NULL;
	*result = TAKE(trace);
	return NULL;
}

struct error *trace_open(const struct trace_options *options, struct trace **result)
{
	for (int i = 0; i < MAX_OPENINGS; i++) {
		struct trace *trace = NULL;
		TRY(try_to_open(options, &trace));
		if (trace) {
			*result = trace;
			return NULL;
		}
	}
	return error_new("cannot open %s: it keeps being replaced", options->path);
}

struct error *trace_adopt(sqlite3 *db, struct trace **result)
{
	AUTO(trace_close) struct trace *trace = new_trace();
	if (!trace) {
		sqlite3_close_v2(db);
		return error_no_memory();
	}
	trace->db = db;
	trace->facts.path = "the trace in memory";
	trace->facts.format = NEWEST_FORMAT;
	TRY(harden_connection(db));
	TRY(trace_blame(trace, facts_load(&trace->facts, trace->db)));
	*result = TAKE(trace);
	return NULL;
}

void trace_close(struct trace *trace)
{
	if (!trace)
		return;
	if (trace->fd >= 0)
		trace_file_set_read_lock(trace->fd, false);
	sqlite3_close_v2(trace->db);
	close_cleanup(&trace->fd);
	if (!trace->is_twin)
		facts_free(&trace->facts);
	free(trace->context_files);
	sqlite3_free(trace->views_sql);
	free(trace);
}

/* Outside log mode, the first handle's lock keeps the file as it is for the others. */
struct trace *trace_twin(const struct trace *trace)
{
	AUTO(trace_close)
	struct trace *twin = trace->is_settled ? new_trace() : NULL;
	if (!twin)
		return NULL;
	twin->facts = trace->facts;
	twin->is_twin = twin->is_settled = true;
	struct error *error = connect(twin, &reading, 0);
	if (!error && trace->views_sql)
		error = database_execute(twin->db, trace->views_sql);
	int moved = 1;
	if (!error)
		sqlite3_file_control(trace->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	error_free(error);
	return moved ? NULL : TAKE(twin);
}

struct error *trace_pause(struct trace *trace)
{
	TRY(database_number(trace->db, "PRAGMA data_version", &trace->paused_version));
	trace_file_set_read_lock(trace->fd, false);
	return database_execute(trace->db, "COMMIT");
}

bool trace_resume(struct trace *trace)
{
	int64_t version = UNKNOWN;
	int moved = 0;
	struct error *error = database_execute(trace->db, reading.begin);
	if (!error)
		error = database_number(trace->db, "PRAGMA data_version", &version);
	error_free(error);
	trace_file_set_read_lock(trace->fd, true);
	sqlite3_file_control(trace->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	return version == trace->paused_version && !moved;
}

const struct trace_facts *trace_facts(const struct trace *trace)
{
	return &trace->facts;
}

const char *trace_info_text(const struct trace *trace, const char *key)
{
	return facts_info(&trace->facts, key).text;
}

int64_t trace_info_number(const struct trace *trace, const char *key)
{
	return facts_info(&trace->facts, key).number;
}
