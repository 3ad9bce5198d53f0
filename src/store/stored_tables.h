/* How the two large tables lie in the file. They hold only integers. */
#pragma once

#include "store/scan.h"

#define MAX_STORED_COLUMNS 18

struct stored_table {
	const char *name;
	const char *view_id; /* what its public view calls the id */
	size_t column_count;
	/* In the schema's order, which begins with the id. */
	struct {
		enum io_field field;
		const char *name;
	} columns[MAX_STORED_COLUMNS];
};

extern const struct stored_table stored_tables[TABLE_COUNT];
