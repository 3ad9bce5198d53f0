#include "store/database.h"

#include <errno.h>

#include "base/text.h"

struct error *database_damage(const char *how)
{
	struct error *error = error_new("%s", how);
	if (error->errno_value != ENOMEM)
		error->kind = ERROR_DAMAGED;
	return error;
}

struct error *database_error(sqlite3 *db)
{
	switch (db ? sqlite3_errcode(db) & 0xff : SQLITE_NOMEM) {
	case SQLITE_NOMEM:
		return error_no_memory();
	case SQLITE_FULL:
		return error_system(ENOSPC, "the trace cannot grow");
	case SQLITE_IOERR:
	case SQLITE_CANTOPEN:
		if (sqlite3_system_errno(db))
			return error_system(sqlite3_system_errno(db), "%s", sqlite3_errmsg(db));
		break;
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
		return database_damage(sqlite3_errmsg(db));
	}
	return error_new("%s", sqlite3_errmsg(db));
}

struct error *database_execute(sqlite3 *db, const char *sql)
{
	return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK ? NULL : database_error(db);
}

struct error *database_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement)
{
	if (sqlite3_prepare_v2(db, sql, -1, statement, NULL) != SQLITE_OK)
		return database_error(db);
	return NULL;
}

struct error *database_prepare_built(sqlite3 *db, sqlite3_str *sql, sqlite3_stmt **statement)
{
	char *text = sqlite3_str_finish(sql);
	struct error *error = text ? database_prepare(db, text, statement) : error_no_memory();
	sqlite3_free(text);
	return error;
}

struct error *database_select_all(sqlite3 *db, const char *table, sqlite3_stmt **statement)
{
	sqlite3_str *sql = sqlite3_str_new(db);
	sqlite3_str_appendf(sql, "SELECT * FROM %s", table);
	return database_prepare_built(db, sql, statement);
}

int column_position(sqlite3_stmt *statement, const char *name)
{
	int position = sqlite3_column_count(statement) - 1;
	while (position >= 0 && sqlite3_stricmp(sqlite3_column_name(statement, position), name))
		position--;
	return position;
}

struct error *database_each_row(sqlite3 *db, const char *sql, row_callback *take, void *target)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
	TRY(database_prepare(db, sql, &statement));
	for (bool has_row;;) {
		TRY(statement_step(statement, &has_row));
		if (!has_row)
			return NULL;
		TRY(take(target, statement));
	}
}

struct error *database_size(sqlite3 *db, int64_t *bytes)
{
	int64_t page_count, page_bytes;
	TRY(database_number(db, "PRAGMA page_count", &page_count));
	TRY(database_number(db, "PRAGMA page_size", &page_bytes));
	*bytes = page_count * page_bytes;
	return NULL;
}

struct error *database_number(sqlite3 *db, const char *sql, int64_t *value)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
	bool has_row;
	TRY(database_prepare(db, sql, &statement));
	TRY(statement_step(statement, &has_row));
	*value = has_row ? column_number(statement, 0) : UNKNOWN;
	return NULL;
}

struct error *statement_step(sqlite3_stmt *statement, bool *has_row)
{
	int status = sqlite3_step(statement);
	*has_row = status == SQLITE_ROW;
	if (status != SQLITE_ROW && status != SQLITE_DONE)
		return database_error(sqlite3_db_handle(statement));
	return NULL;
}

static int bind_value(sqlite3_stmt *statement, int position, const struct sql_value *value)
{
	if (!value->text)
		return known(value->number) ?
			       sqlite3_bind_int64(statement, position, value->number) :
			       sqlite3_bind_null(statement, position);
	if (utf8_valid(value->text))
		return sqlite3_bind_text(statement, position, value->text, -1, SQLITE_STATIC);
	char *escaped = text_as_utf8(value->text);
	return escaped ? sqlite3_bind_text(statement, position, escaped, -1, free) : SQLITE_NOMEM;
}

struct error *statement_bind(sqlite3_stmt *statement, const struct sql_value *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int status = bind_value(statement, i + 1, &values[i]);
		if (status != SQLITE_OK)
			return error_new("%s", sqlite3_errstr(status));
	}
	return NULL;
}

struct error *statement_run(sqlite3_stmt *statement, const struct sql_value *values, size_t count)
{
	TRY(statement_bind(statement, values, count));
	bool has_row;
	struct error *error = statement_step(statement, &has_row);
	sqlite3_reset(statement);
	return error;
}
