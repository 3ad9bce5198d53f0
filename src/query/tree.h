/* The steps from a pivot's groups to its finished tree. */
#pragma once

#include "query/pivot.h"

/* A node that the pivot owns. With no `group`, it gets an empty one. NULL when out of memory. */
struct pivot_node *tree_new_node(struct pivot *pivot, int level, struct group *group);
/* Makes pivot->total, with the groups as its leaves. */
MUST_CHECK struct error *tree_build(struct pivot *pivot, struct pool *texts);

/*
 * Works out every node's cells, from the leaves up, and sorts and cuts each node's children. Rates
 * are over the filters' ranges of time.
 */
MUST_CHECK struct error *tree_finish(struct pivot *pivot, const struct pool *texts,
				     const struct filters *filters);
