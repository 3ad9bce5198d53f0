/*
 * Appends rows of integers to a table. SQLite reads them from a virtual table, so that a whole
 * array is one statement with nothing to bind.
 */
#pragma once

#include "store/database.h"

struct bulk_insert {
	sqlite3_stmt *statement;
	size_t column_count;
	const int64_t *values; /* row after row; UNKNOWN is NULL */
	size_t row_count;
};

/* `columns` lists the table's columns with commas. `bulk` must stay in place while `db` is open. */
MUST_CHECK struct error *bulk_insert_open(struct bulk_insert *bulk, sqlite3 *db, const char *table,
					  const char *columns);
MUST_CHECK struct error *bulk_insert_run(struct bulk_insert *bulk, const int64_t *values,
					 size_t row_count);
void bulk_insert_close(struct bulk_insert *bulk);
