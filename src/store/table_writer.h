/*
 * Appends rows to a table, and corrects their derived fields. SQLite reads the new rows from a
 * virtual table, so that thousands are one statement with nothing to bind.
 */
#pragma once

#include "base/vector.h"
#include "store/database.h"
#include "store/tables.h"

struct table_writer {
	const struct stored_field *fields; /* from the id on */
	sqlite3_stmt *insert, *update;
	size_t row_length;	/* its fields, without the id */
	VECTOR(int64_t) values; /* of the rows that follow inserted_id; UNKNOWN is NULL */
	int64_t inserted_id;
};

/* `writer` must stay in place while `db` is open. */
MUST_CHECK struct error *table_writer_open(struct table_writer *writer, sqlite3 *db,
					   const char *table, const struct stored_field *fields);
void table_writer_close(struct table_writer *writer);

/* `values` are the fields that follow the id, which counts from 1. */
MUST_CHECK struct error *table_writer_add(struct table_writer *writer, const int64_t *values);
/* `derived` is a struct of the table's DERIVED fields. */
MUST_CHECK struct error *table_writer_correct(struct table_writer *writer, int64_t id,
					      const void *derived);
/* Rows are gathered, and reach the table no later than this. */
MUST_CHECK struct error *table_writer_flush(struct table_writer *writer);
