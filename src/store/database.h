/* What the store's own files share: SQLite's errors and values in the project's terms. */
#pragma once

#include <sqlite3.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/numbers.h"

DEFINE_CLEANUP(void *, sqlite3_free)
DEFINE_CLEANUP(sqlite3 *, sqlite3_close_v2)
DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize)
DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_reset)

/* The connection's last failure, with the system's reason where there is one. */
NEW_ERROR struct error *database_error(sqlite3 *db);
/* The file does not hold what the format promises. */
NEW_ERROR struct error *database_damage(const char *how);
MUST_CHECK struct error *database_execute(sqlite3 *db, const char *sql);
MUST_CHECK struct error *database_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement);
/* Takes over `sql`. */
MUST_CHECK struct error *database_prepare_built(sqlite3 *db, sqlite3_str *sql,
						sqlite3_stmt **statement);
MUST_CHECK struct error *database_select_all(sqlite3 *db, const char *table,
					     sqlite3_stmt **statement);
/* With what is not yet committed. */
MUST_CHECK struct error *database_size(sqlite3 *db, int64_t *bytes);
/* The first column of the first row; UNKNOWN if there is none. */
MUST_CHECK struct error *database_number(sqlite3 *db, const char *sql, int64_t *value);
MUST_CHECK struct error *statement_step(sqlite3_stmt *statement, bool *has_row);

typedef struct error *row_callback(void *target, sqlite3_stmt *row);

/* Calls `take` for each row that the query yields. */
MUST_CHECK struct error *database_each_row(sqlite3 *db, const char *sql, row_callback *take,
					   void *target);

static inline int64_t id_or_unknown(uint32_t id)
{
	return id ? (int64_t)id : UNKNOWN;
}

/* A number unless `text` is set. */
struct sql_value {
	int64_t number;
	const char *text;
};

#define SQL_NUMBER(value) ((struct sql_value){ (value), NULL })
#define SQL_ID(id) SQL_NUMBER(id_or_unknown(id))
#define SQL_TEXT(value) ((struct sql_value){ UNKNOWN, (value) })

/* Text is made valid UTF-8. */
MUST_CHECK struct error *statement_bind(sqlite3_stmt *statement, const struct sql_value *values,
					size_t count);
/* Binds the values, runs the statement and resets it. */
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

static inline const char *column_text(sqlite3_stmt *statement, int column)
{
	return (const char *)sqlite3_column_text(statement, column);
}

/* -1 if the statement, which may be NULL, yields no such column. */
int column_position(sqlite3_stmt *statement, const char *name);
