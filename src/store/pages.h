/*
 * Reads a table straight from the file's pages, several times faster than SQLite's virtual
 * machine can. It holds only integers, so little of SQLite's file format is involved.
 */
#pragma once

#include "store/stored_tables.h"

struct page_scan {
	const struct stored_table *table;
	uint32_t fields; /* bits of enum io_field */
	int64_t first_id, last_id;
	bool backwards;
	int64_t *values; /* by field: set before each visit */
	struct error *(*visit)(void *target);
	void *target;
};

/* Only for a trace whose file is settled. */
MUST_CHECK struct error *scan_pages(struct trace *trace, const struct page_scan *scan);
