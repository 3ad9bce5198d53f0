/* An open trace, as the store's own files see it. Others use store/reader.h. */
#pragma once

#include "store/database.h"
#include "store/facts.h"

struct trace {
	sqlite3 *db;	 /* always within one transaction, which is the snapshot */
	bool is_settled; /* the file itself holds the snapshot: there is no log or change */
	bool is_twin;	 /* its facts belong to another handle */
	int fd;		 /* of the file, to hold its read lock; or -1 */
	char *views_sql; /* that show an older format as the newest; or NULL */
	int64_t paused_version;
	struct trace_facts facts;
	int64_t *context_files; /* of format 1, as they are met: each context's file, plus 1 */
};

/* For any connection to a file that is not trusted. */
MUST_CHECK struct error *harden_connection(sqlite3 *db);

NEW_ERROR struct error *trace_damaged(const struct trace *trace, const char *how);
/* Says which trace a failure of its connection concerns, and what it means. Passes NULL on. */
MUST_CHECK struct error *trace_blame(const struct trace *trace, struct error *error);

/* As database_each_row(), with SQLite's failures blamed on the trace. */
MUST_CHECK struct error *trace_each_row(const struct trace *trace, const char *sql,
					row_callback *take, void *target);

struct text_place {
	const char *table, *column;
	int64_t id; /* the row's first column */
};

/* Gives the text to be stored in place of a column's. It need last only until the next call. */
typedef struct error *text_rewriter(void *target, const struct text_place *place,
				    const char **text);

/* Adds the rows of one of the trace's tables to the same table of `db`. `rewrite` may be NULL. */
MUST_CHECK struct error *trace_copy_table(const struct trace *trace, sqlite3 *db, const char *table,
					  text_rewriter *rewrite, void *target);
