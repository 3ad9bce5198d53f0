/*
 * Reads a table straight from the file's pages, several times faster than SQLite's virtual
 * machine can. It holds only integers, so little of SQLite's file format is involved.
 */
#pragma once

#include "store/trace.h"

struct page_reader {
	struct trace *trace;
	sqlite3_file *file;
	int64_t page_bytes, page_count, root;
	size_t stored_count;
	size_t column_count;		 /* up to the last that is wanted */
	int64_t *places[IO_FIELD_COUNT]; /* of their values */
	int64_t unwanted;
	struct error *(*visit)(void *target);
	void *target;
};

/*
 * Only for a trace whose file is settled. `places` lies beside `fields`, and says where each value
 * is put before a visit, or is NULL. The caller sets `visit` and `target` afterwards.
 */
MUST_CHECK struct error *page_reader_open(struct page_reader *reader, struct trace *trace,
					  const char *table, const struct stored_field *fields,
					  int64_t *const *places);
MUST_CHECK struct error *page_reader_scan(struct page_reader *reader, struct id_range ids,
					  bool backwards);
