/*
 * Reads a table straight from the file's pages, several times faster than SQLite's virtual
 * machine can. It holds only integers, so little of SQLite's file format is involved.
 */
#pragma once

#include "store/trace.h"

struct page_scan {
	const struct trace_table *table;
	bit_set fields;
	int64_t first_id, last_id;
	bool backwards;
	int64_t *values; /* by field: set before each visit */
	struct error *(*visit)(void *target);
	void *target;
};

/* Only for a trace whose file is settled. */
MUST_CHECK struct error *scan_pages(struct trace *trace, const struct page_scan *scan);
