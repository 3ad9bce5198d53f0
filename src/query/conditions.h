/* SQL for --where that selects what a row of a pivot holds. All of it can be run as a predicate. */
#pragma once

#include "query/pivot.h"

#define EVERY_IO "state NOT NULL"

/* For a pivot of one trace, the I/Os that have this node's key, whatever its parents' are. */
MUST_CHECK struct error *node_condition(struct dataset *dataset, const struct plan *plan,
					const struct pivot_node *node, char **sql);
/* The I/Os in which some text that the plan groups by holds `text`, in either case. */
void put_search_condition(FILE *file, const struct plan *plan, const char *text);
/* NULL is the unknown disk. */
MUST_CHECK struct error *disk_condition(const char *disk, char **sql);
