/* What the store's own files share: SQLite's errors and values in the project's terms. */
#pragma once

#include <sqlite3.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/numbers.h"

DEFINE_CLEANUP(sqlite3 *, sqlite3_close_v2)
DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize)

/* The connection's last failure, with the system's reason where there is one. */
NEW_ERROR struct error *database_error(sqlite3 *db);
MUST_CHECK struct error *database_execute(sqlite3 *db, const char *sql);
MUST_CHECK struct error *database_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement);
/* The first column of the first row; UNKNOWN if there is none. */
MUST_CHECK struct error *database_number(sqlite3 *db, const char *sql, int64_t *value);
MUST_CHECK struct error *statement_step(sqlite3_stmt *statement, bool *has_row);

/* A number unless `text` is set. */
struct sql_value {
	int64_t number;
	const char *text;
};

#define SQL_NUMBER(value) ((struct sql_value){ (value), NULL })
#define SQL_ID(id) SQL_NUMBER((id) ? (int64_t)(id) : UNKNOWN)
#define SQL_TEXT(value) ((struct sql_value){ UNKNOWN, (value) })

/* Binds the values, with text made valid UTF-8, runs the statement and resets it. */
MUST_CHECK struct error *statement_run(sqlite3_stmt *statement, const struct sql_value *values,
				       size_t count);
#define STATEMENT_RUN(statement, ...)                                 \
	statement_run(statement, (struct sql_value[]){ __VA_ARGS__ }, \
		      ARRAY_SIZE(((struct sql_value[]){ __VA_ARGS__ })))

static inline int64_t column_number(sqlite3_stmt *statement, int column)
{
	sqlite3_value *value = sqlite3_column_value(statement, column);
	return sqlite3_value_type(value) == SQLITE_NULL ? UNKNOWN : sqlite3_value_int64(value);
}
