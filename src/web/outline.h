/* Rows that were made all at once, kept as the page shows them, to be served as they are opened. */
#pragma once

#include "base/pool.h"
#include "base/rows.h"

struct outline_row {
	uint64_t hash;
	int indent;
	bool is_name; /* and not a heading over names */
	size_t end;   /* the index after its last descendant */
};

struct outline {
	VECTOR(struct field) fields;
	VECTOR(struct outline_row) rows; /* the total is last */
	VECTOR(const char *) cells;
	struct pool texts;
	VECTOR(size_t) unended;
};

struct row_sink outline_sink(struct outline *outline);
void outline_free(struct outline *outline);

static inline const char *const *outline_cells(const struct outline *outline, size_t row)
{
	return outline->cells.items + row * outline->fields.count;
}

/* The children of the row with this path, as a range of indexes to be stepped through by `end`. */
void outline_find_children(const struct outline *outline, const char *path, size_t *first,
			   size_t *end);
