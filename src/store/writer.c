#include "store/writer.h"

#include <string.h>

#include "store/call_writer.h"
#include "store/info_keys.h"
#include "store/log_index.h"
#include "store/reader.h"
#include "store/reserve.h"
#include "store/row_writer.h"
#include "store/schema.h"
#include "store/trace_file.h"
#include "store/wait_writer.h"

/* How long finishing waits for readers, whose connections keep the log files in place. */
#define READER_WAIT_MS 3000
/* SQLite's own default. */
#define CHECKPOINT_PAGES 1000
/* A page and its header. */
#define LOG_PAGE_BYTES (8192 + 24)

enum statement {
	PUT_DEVICE,
	RENAME_REPLACED_DEVICES,
	PUT_PROCESS,
	PUT_THREAD,
	PUT_FILE,
	PUT_DELETION,
	PUT_STACK,
	PUT_MARK,
	PUT_NOTE,
	PUT_ANNOTATION,
	PUT_PART_ANNOTATION,
	PUT_FIGURE,
	PUT_INFO,
	BEGIN_AGAIN,
	STATEMENT_COUNT,
};

#define FILL(column) #column " = coalesce(" #column ", excluded." #column ")"
#define OR_FILL " ON CONFLICT (id) DO UPDATE SET "

/* clang-format off */
static const char put_process_sql[] =
	"INSERT INTO process VALUES (?,?,?"
#define PROCESS_TEXT(name) ",?"
#include "schema/labels.def"
	")" OR_FILL FILL(pid) "," FILL(container_pid)
#define PROCESS_TEXT(name) "," FILL(name)
#include "schema/labels.def"
	/* The last assignment counts. A new process has its parent's title at first. */
	", role = coalesce(excluded.role, role)";
/* clang-format on */

static const char *const statement_sql[STATEMENT_COUNT] = {
	[PUT_DEVICE] = "INSERT INTO device VALUES (?,?,?,?,?,?,?)" OR_FILL FILL(
		size_bytes) "," FILL(model) "," FILL(scheduler) "," FILL(backing_disk),
	[RENAME_REPLACED_DEVICES] =
		"UPDATE device SET name = name || '#' || id WHERE name = ?1 AND is_disk = ?2 "
		"AND id < (SELECT max(id) FROM device WHERE name = ?1 AND is_disk = ?2)",
	[BEGIN_AGAIN] = "BEGIN",
	[PUT_PROCESS] = put_process_sql,
	[PUT_THREAD] = "INSERT INTO thread VALUES (?,?,?,?)" OR_FILL FILL(tid) "," FILL(
		name) "," FILL(command_line),
	[PUT_FILE] = "INSERT INTO file VALUES (?,?,?,?,?,?)" OR_FILL FILL(path) "," FILL(
		extension) "," FILL(mount) "," FILL(identity) "," FILL(container_path),
	[PUT_DELETION] = "INSERT OR IGNORE INTO deletion VALUES (?)",
	[PUT_STACK] = "INSERT OR IGNORE INTO stack VALUES (?,?)",
	[PUT_MARK] = "INSERT INTO mark (time_ns, text) VALUES (?,?)",
	[PUT_NOTE] = "INSERT OR IGNORE INTO note VALUES (?,?)",
	[PUT_ANNOTATION] = "INSERT INTO annotation VALUES (?,?)",
	[PUT_PART_ANNOTATION] = "INSERT INTO part_annotation VALUES (?,?,?)",
	[PUT_FIGURE] = "INSERT OR REPLACE INTO reconciliation VALUES (?,?,?,?,?,?)",
	[PUT_INFO] = "INSERT OR REPLACE INTO info VALUES (?,?)",
};

struct store_writer {
	struct trace_file file;
	bool live;
	sqlite3 *db;
	sqlite3_stmt *statements[STATEMENT_COUNT];
	struct row_writer rows;
	struct call_writer calls;
	struct wait_writer waits;
	/* The rest is for a live trace. */
	struct reserve reserve;
	bool lacks_room;
	int64_t committed_bytes, log_pages;
};

static void end_statements(struct store_writer *writer)
{
	correlator_free(TAKE(writer->rows.correlator));
	call_writer_close(&writer->calls);
	wait_writer_close(&writer->waits);
	row_writer_close(&writer->rows);
	for (int i = 0; i < STATEMENT_COUNT; i++)
		sqlite3_finalize(TAKE(writer->statements[i]));
}

static void disconnect(struct store_writer *writer)
{
	end_statements(writer);
	log_index_unguard(writer->db);
	sqlite3_close_v2(TAKE(writer->db));
}

/*
 * Leaves the log mode, so that the trace is one file that opens from read-only media. That changes
 * a few bytes of one sector, and so needs no journal file, for which there may be no room.
 */
static struct error *fold_log(struct store_writer *writer)
{
	for (int waited_ms = 0; waited_ms < READER_WAIT_MS; waited_ms += 10) {
		int status =
			sqlite3_exec(writer->db, "PRAGMA journal_mode = MEMORY", NULL, NULL, NULL);
		/* With no room to fold it, the trace is whole in its log. */
		if (status == SQLITE_OK || status == SQLITE_FULL)
			return NULL;
		if (status != SQLITE_BUSY)
			return database_error(writer->db);
		sqlite3_sleep(10);
	}
	/* The trace is whole all the same, and stays in log mode. */
	return database_execute(writer->db, "PRAGMA wal_checkpoint");
}

void store_close(struct store_writer *writer)
{
	if (!writer)
		return;
	if (writer->db && writer->file.path && !writer->file.draft_path) {
		error_free(database_execute(writer->db, "ROLLBACK"));
		error_free(fold_log(writer));
	}
	disconnect(writer);
	reserve_close(&writer->reserve);
	trace_file_release(&writer->file);
	free(writer);
}

struct error *store_check_target(const struct store_options *options)
{
	return trace_file_check(options->path, options->replace);
}

static struct error *connect(struct store_writer *writer, const char *settings)
{
	if (!writer->db)
		TRY(trace_file_open(&writer->file, &writer->db));
	TRY(database_execute(writer->db, settings));
	if (writer->file.draft_path || !writer->file.path)
		TRY(schema_create(writer->db));
	for (int i = 0; i < STATEMENT_COUNT; i++)
		TRY(database_prepare(writer->db, statement_sql[i], &writer->statements[i]));
	TRY(row_writer_open(&writer->rows, writer->db));
	return database_execute(writer->db, "BEGIN");
}

static struct error *publish(struct store_writer *writer)
{
	/* A draft is written without syncs, and needs just this one. */
	TRY(database_execute(writer->db, "COMMIT"));
	sqlite3_file *file;
	if (sqlite3_file_control(writer->db, "main", SQLITE_FCNTL_FILE_POINTER, &file) !=
		    SQLITE_OK ||
	    file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) != SQLITE_OK)
		return error_new("the trace could not be synced to its disk");
	disconnect(writer);
	return trace_file_publish(&writer->file);
}

/* A checkpoint truncates the database, and with it the reserve, which a full disk would not give
 * back. */
static int checkpoint_if_due(void *target, sqlite3 *db, const char *name, int pages)
{
	struct store_writer *writer = target;
	writer->log_pages = pages;
	if (pages >= CHECKPOINT_PAGES && !store_lacks_room(writer)) {
		sqlite3_wal_checkpoint(db, name);
		reserve_renew_database(&writer->reserve);
	}
	return SQLITE_OK;
}

static struct error *begin_trace(struct store_writer *writer)
{
	if (writer->live)
		TRY(reserve_open_database(&writer->reserve, &writer->file));
	TRY(connect(writer, "PRAGMA page_size = 8192; PRAGMA journal_mode = OFF;"
			    "PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY"));
	TRY(store_put_info_number(writer, INFO_COMPLETE, 0));
	TRY(store_put_info_number(writer, INFO_LOST_IOS, 0));
	TRY(store_put_info_number(writer, INFO_DURATION, 0));
	TRY(store_put_info_text(writer, INFO_NAME, strrchr(writer->file.path, '/') + 1));
	TRY(store_put_info_text(writer, INFO_VERSION, IOLEDGER_VERSION));
	if (!writer->live)
		return NULL;
	TRY(publish(writer));
	TRY(reserve_create_log(&writer->reserve, &writer->file));
	/* FULL, so that each commit outlives a power cut. */
	TRY(connect(writer, "PRAGMA busy_timeout = 1000; PRAGMA journal_mode = WAL;"
			    "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;"
			    "PRAGMA busy_timeout = 0"));
	log_index_guard(writer->db, writer->reserve.fds[RESERVED_LOG_INDEX]);
	sqlite3_wal_hook(writer->db, checkpoint_if_due, writer);
	return NULL;
}

struct error *store_create(const struct store_options *options, struct store_writer **result)
{
	AUTO(store_close) struct store_writer *writer = calloc(1, sizeof(*writer));
	if (!writer)
		return error_no_memory();
	reserve_init(&writer->reserve);
	writer->live = options->live;
	TRY(trace_file_draft(&writer->file, options->path, options->replace));
	struct error *error = begin_trace(writer);
	if (error)
		return error_wrap(error, "cannot create %s", options->path);
	*result = TAKE(writer);
	return NULL;
}

struct error *store_create_in_memory(struct store_writer **result)
{
	AUTO(store_close) struct store_writer *writer = calloc(1, sizeof(*writer));
	if (!writer)
		return error_no_memory();
	reserve_init(&writer->reserve);
	if (sqlite3_open_v2(":memory:", &writer->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
			    NULL) != SQLITE_OK)
		return database_error(writer->db);
	TRY(connect(writer, "PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY"));
	*result = TAKE(writer);
	return NULL;
}

struct ledger_sink store_ledger_sink(struct store_writer *writer)
{
	return row_writer_sink(&writer->rows);
}

struct error *store_open_correlator(struct store_writer *writer, struct correlator **correlator)
{
	TRY(call_writer_open(&writer->calls, writer->db, &writer->rows.contexts));
	struct call_sink sink = call_writer_sink(&writer->calls);
	TRY(correlator_new(&sink, &writer->rows.correlator));
	*correlator = writer->rows.correlator;
	return store_put_info_number(writer, INFO_FILE_IO, 1);
}

struct error *store_open_waits(struct store_writer *writer, int64_t threshold_ns,
			       struct wait_sink *sink)
{
	TRY(wait_writer_open(&writer->waits, writer->db, &writer->rows.contexts));
	*sink = wait_writer_sink(&writer->waits);
	return store_put_info_number(writer, INFO_WAIT_THRESHOLD, threshold_ns);
}

struct error *store_put_device(struct store_writer *writer, const struct device_name *device)
{
	TRY(STATEMENT_RUN(writer->statements[PUT_DEVICE], SQL_ID(device->id),
			  SQL_TEXT(device->name), SQL_NUMBER(device->is_disk),
			  SQL_NUMBER(device->size_bytes), SQL_TEXT(device->model),
			  SQL_TEXT(device->scheduler), SQL_TEXT(device->backing_disk)));
	/* Of several that had one name in turn, the last keeps it. */
	return STATEMENT_RUN(writer->statements[RENAME_REPLACED_DEVICES], SQL_TEXT(device->name),
			     SQL_NUMBER(device->is_disk));
}

struct error *store_put_process(struct store_writer *writer, const struct process_name *process)
{
	const struct sql_value values[] = {
		SQL_ID(process->id),
		SQL_NUMBER(process->pid),
#define PROCESS_TEXT(name) SQL_TEXT(process->name),
#include "schema/labels.def"
		SQL_ID(process->container_pid),
	};
	return statement_run(writer->statements[PUT_PROCESS], values, ARRAY_SIZE(values));
}

struct error *store_put_thread(struct store_writer *writer, const struct thread_name *thread)
{
	return STATEMENT_RUN(writer->statements[PUT_THREAD], SQL_ID(thread->id),
			     SQL_NUMBER(thread->tid), SQL_TEXT(thread->name),
			     SQL_TEXT(thread->command_line));
}

/* What follows the last dot of the name. A dot that only hides the file begins none. */
static const char *extension_of(const char *path)
{
	if (!path)
		return NULL;
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	const char *dot = strrchr(name, '.');
	return dot && dot != name && dot[1] ? dot + 1 : NULL;
}

struct error *store_put_file(struct store_writer *writer, const struct file_name *file)
{
	if (writer->rows.correlator)
		correlator_note_name(writer->rows.correlator, file->id, file->identity);
	return STATEMENT_RUN(writer->statements[PUT_FILE], SQL_ID(file->id), SQL_TEXT(file->path),
			     SQL_TEXT(extension_of(file->path ? file->path : file->container_path)),
			     SQL_TEXT(file->mount), SQL_ID(file->identity),
			     SQL_TEXT(file->container_path));
}

struct error *store_put_deletion(struct store_writer *writer, uint32_t identity)
{
	if (writer->rows.correlator)
		correlator_note_deletion(writer->rows.correlator, identity);
	return STATEMENT_RUN(writer->statements[PUT_DELETION], SQL_NUMBER(identity));
}

struct error *store_put_stack(struct store_writer *writer, uint32_t id, const char *text)
{
	return STATEMENT_RUN(writer->statements[PUT_STACK], SQL_ID(id), SQL_TEXT(text));
}

struct error *store_put_mark(struct store_writer *writer, int64_t time_ns, const char *text)
{
	return STATEMENT_RUN(writer->statements[PUT_MARK], SQL_NUMBER(time_ns), SQL_TEXT(text));
}

struct error *store_put_annotation(struct store_writer *writer, int64_t io_id, int64_t before_bytes,
				   uint32_t text_id, const char *text)
{
	TRY(STATEMENT_RUN(writer->statements[PUT_NOTE], SQL_ID(text_id), SQL_TEXT(text)));
	if (known(before_bytes))
		return STATEMENT_RUN(writer->statements[PUT_PART_ANNOTATION], SQL_NUMBER(io_id),
				     SQL_NUMBER(before_bytes), SQL_ID(text_id));
	return STATEMENT_RUN(writer->statements[PUT_ANNOTATION], SQL_NUMBER(io_id),
			     SQL_ID(text_id));
}

struct error *store_put_figure(struct store_writer *writer, const struct reconciled_figure *figure)
{
	return STATEMENT_RUN(writer->statements[PUT_FIGURE], SQL_ID(figure->disk),
			     SQL_NUMBER(figure->position), SQL_TEXT(figure->figure),
			     SQL_NUMBER(figure->kernel), SQL_NUMBER(figure->traced),
			     SQL_NUMBER(figure->slack));
}

struct error *store_put_info_text(struct store_writer *writer, const char *key, const char *value)
{
	return STATEMENT_RUN(writer->statements[PUT_INFO], SQL_TEXT(key), SQL_TEXT(value));
}

struct error *store_put_info_number(struct store_writer *writer, const char *key, int64_t value)
{
	return STATEMENT_RUN(writer->statements[PUT_INFO], SQL_TEXT(key), SQL_NUMBER(value));
}

static struct error *write_cached(struct store_writer *writer)
{
	TRY(table_writer_flush(&writer->calls.calls));
	TRY(table_writer_flush(&writer->waits.waits));
	return row_writer_flush(&writer->rows);
}

struct error *store_commit(struct store_writer *writer)
{
	TRY(write_cached(writer));
	if (writer->live)
		TRY(store_size(writer, &writer->committed_bytes));
	TRY(database_execute(writer->db, "COMMIT"));
	/* Prepared long before, so that a commit that was made is not reported as failed. */
	return statement_run(writer->statements[BEGIN_AGAIN], NULL, 0);
}

struct error *store_size(struct store_writer *writer, int64_t *bytes)
{
	return database_size(writer->db, bytes);
}

struct error *store_reserve(struct store_writer *writer, int64_t wanted_bytes, int64_t *held_bytes)
{
	int64_t bytes;
	TRY(store_size(writer, &bytes));
	int64_t log_bytes = writer->log_pages * LOG_PAGE_BYTES + bytes - writer->committed_bytes;
	*held_bytes = reserve_extend(&writer->reserve, bytes, log_bytes, wanted_bytes);
	writer->lacks_room = known(*held_bytes) && *held_bytes < wanted_bytes;
	return NULL;
}

bool store_lacks_room(const struct store_writer *writer)
{
	return writer->lacks_room || log_index_is_private();
}

void store_abandon(struct store_writer *writer, const char *stop_reason)
{
	if (!writer->db)
		return;
	error_free(database_execute(writer->db, "ROLLBACK"));
	/* The log may be what cannot grow. After a checkpoint it is written from its start. */
	sqlite3_wal_checkpoint(writer->db, NULL);
	error_free(store_put_info_text(writer, INFO_STOP_REASON, stop_reason));
}

struct error *store_finish(struct store_writer *writer)
{
	TRY(segment_writer_finish(&writer->rows.segments));
	TRY(write_cached(writer));
	TRY(store_put_info_number(writer, INFO_COMPLETE, 1));
	if (!writer->live)
		return publish(writer);
	TRY(database_execute(writer->db, "COMMIT"));
	TRY(fold_log(writer));
	disconnect(writer);
	return NULL;
}

struct error *store_finish_in_memory(struct store_writer *writer, struct trace **result)
{
	TRY(segment_writer_finish(&writer->rows.segments));
	TRY(store_put_info_number(writer, INFO_COMPLETE, 1));
	TRY(store_commit(writer));
	end_statements(writer);
	return trace_adopt(TAKE(writer->db), result);
}
