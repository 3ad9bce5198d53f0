/*
 * Keeps a pivot that opens to its single rows, and shows only the top few, from holding them all.
 * Those that cannot be among the top are joined in one group for each parent, whose id is UNKNOWN.
 */
#pragma once

#include "query/pivot.h"

struct row_cutter {
	const struct pivot_pass *pass;
	size_t due_count; /* of groups; 0 if the plan cuts no single rows */
	int64_t last_id;
	const struct measure *measure; /* if set, its value alone can show that a row is out */
	struct map cutoffs;	       /* from a parent's key to that value in its last row kept */
};

struct row_cutter row_cutter_new(const struct pivot_pass *pass);
void row_cutter_free(struct row_cutter *cutter);
/* Finds or adds a row's group. Rows must come in order, and `key` is room for the row's. */
MUST_CHECK struct error *row_cutter_find(struct row_cutter *cutter, struct map *groups,
					 const struct io_row *row, int64_t *key,
					 struct group **group);
