/* Reads the fields of a table's rows, from the file's pages or through SQLite, packed or not. */
#pragma once

#include "store/packing.h"
#include "store/pages.h"

/* Completes a condition on an id. */
#define IN_RANGE "BETWEEN :ioledger_first AND :ioledger_last"
/* Begins such a query anew. */
void bind_range(sqlite3_stmt *statement, struct id_range ids);

/* It must not move once open. */
struct stored_rows {
	struct trace *trace;
	const struct trace_table *table;
	bit_set fields;
	bool backwards, only_merged;
	int64_t *values; /* by field: set before each visit, with the file as its number */
	struct error *(*visit)(void *target);
	void *target;
	/* The caller zeroes the rest. */
	bool is_packed;
	int64_t words[1 + ROW_WORDS];
	struct unpacker unpacker;
	struct page_reader pages;
	sqlite3_stmt *select;		 /* NULL if the pages are read */
	int64_t *places[IO_FIELD_COUNT]; /* of what it selects */
	sqlite3_stmt *find_file;	 /* of a context, where the pages are of format 1 */
	struct error *error;
};

MUST_CHECK struct error *stored_rows_open(struct stored_rows *rows);
void stored_rows_close(struct stored_rows *rows);
MUST_CHECK struct error *stored_rows_scan(struct stored_rows *rows, struct id_range ids);
