/* The one change that can be made to a finished trace. */
#include "store/reader_private.h"

static struct error *annotate(sqlite3 *db, const int64_t *io_ids, size_t count, const char *text)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *add_note = NULL;
	AUTO(sqlite3_finalize) sqlite3_stmt *change = NULL;
	TRY(database_prepare(db, "INSERT INTO note (text) VALUES (?)", &add_note));
	TRY(database_prepare(db,
			     text ? "INSERT OR REPLACE INTO annotation VALUES (?1, ?2)" :
				    "DELETE FROM annotation WHERE io = ?1",
			     &change));
	if (text) {
		TRY(STATEMENT_RUN(add_note, SQL_TEXT(text)));
		sqlite3_bind_int64(change, 2, sqlite3_last_insert_rowid(db));
	}
	for (size_t i = 0; i < count; i++)
		TRY(STATEMENT_RUN(change, SQL_NUMBER(io_ids[i])));
	return database_execute(db,
				"DELETE FROM note WHERE id NOT IN (SELECT note FROM annotation);"
				"COMMIT; BEGIN");
}

struct error *trace_annotate(struct trace *trace, const int64_t *io_ids, size_t count,
			     const char *text)
{
	struct error *error = annotate(trace->db, io_ids, count, text);
	if (!error)
		return NULL;
	error_free(database_execute(trace->db, "ROLLBACK; BEGIN"));
	return error_wrap(error, "cannot change %s", trace->facts.path);
}
