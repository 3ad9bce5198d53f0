/*
 * How the page names rows. A group's id comes from its key, so it outlasts zooms and sorts; an
 * I/O's is "-" and its io_id. A row's path is the ids from the top down, joined by dots.
 */
#pragma once

#include "base/units.h"
#include "query/pivot.h"

/* An id is a hash in 12 digits, which hold all but its spare bits. */
#define ID_BASE 36
#define ID_SPARE_BITS 3

struct short_text row_id(uint64_t hash);
struct short_text node_id(const struct pivot_node *node);

struct found_row {
	const struct pivot_node *node; /* NULL if the pivot has no such row; the total for "" */
	const struct pivot_node *by_level[MAX_LEVELS]; /* the deepest of each on the way there */
	int64_t io_id;				       /* above 0 for an I/O of the node */
};

/* Unless `pass` is NULL, it is given each group on the way to the row. */
struct found_row find_row(const struct pivot *pivot, const char *path,
			  void (*pass)(void *target, const struct pivot_node *node), void *target);
/* Whether `id`, which need not end there, is the node's. */
bool node_has_id(const struct pivot_node *node, const char *id);

/* Of a group. It is NULL for the total. */
MUST_CHECK struct error *row_condition(struct dataset *dataset, const struct pivot *pivot,
				       const struct found_row *row, struct predicate **result);
