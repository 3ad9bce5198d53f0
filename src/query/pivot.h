/* The pivot table: a tree of groups, each with its aggregates, sorted and cut. */
#pragma once

#include "query/tree.h"

/* The pivot refers to the dataset's text, so it must be freed first. */
MUST_CHECK struct error *pivot_make(struct dataset *dataset, const struct selection *selection,
				    const struct arrangement *arrangement, bool for_people,
				    struct pivot **result);
/* Only the first step: it has its groups, and no tree. `filters` is the caller's to free. */
MUST_CHECK struct error *pivot_gather(struct dataset *dataset, const struct selection *selection,
				      const struct arrangement *arrangement, bool for_people,
				      struct filters *filters, struct pivot **result);
void pivot_free(struct pivot *pivot);
DEFINE_CLEANUP(struct pivot *, pivot_free)

static inline bool pivot_is_empty(const struct pivot *pivot)
{
	return !pivot->groups.count;
}

enum layout {
	LAYOUT_OUTLINE,	  /* for people: one indented column of labels, and the total last */
	LAYOUT_LEAVES,	  /* a column for each level, and only rows that add up */
	LAYOUT_SUBTOTALS, /* the same with every node, and a `level` column */
};

MUST_CHECK struct error *pivot_emit(const struct pivot *pivot, enum layout layout,
				    const struct row_sink *sink);

/* What an outline shows for a child: a directory with one thing in it would only repeat its
 * figures.
 */
const struct pivot_node *outline_node(const struct pivot_node *node);
/* A new string, such as a name within its directory. It stays NULL where the node's key will do. */
MUST_CHECK struct error *outline_label(const struct plan *plan, const struct pivot_node *node,
				       const struct pivot_node *parent, char **label);
/* Closes groups, the smaller ones first, until an outline has at most about so many rows. */
void pivot_prune(struct pivot *pivot, size_t max_rows);
