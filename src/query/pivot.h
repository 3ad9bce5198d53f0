/* The pivot table: a tree of groups, each with its aggregates, sorted and cut. */
#pragma once

#include "query/groups.h"

struct pivot_node {
	struct pivot_node *first_child, *next_sibling; /* in the order shown */
	struct group *group;			       /* the pivot's own */
	struct cell key;			       /* in a path tree, the whole path so far */
	int64_t key_value;
	int64_t rest_count;  /* above 0 in a node that stands for the groups that --top cut */
	int level;	     /* an index into the plan's levels; -1 for the total */
	bool is_directory;   /* of a path tree: its children are on the same level */
	bool is_cut;	     /* a directory at the tree's full depth */
	struct cell cells[]; /* beside the plan's measures */
};

struct pivot {
	struct plan plan;
	struct pivot_node *total;
	/* The rest is storage. */
	struct map groups;
	VECTOR(struct pivot_node *) nodes;
};

/* The pivot refers to the dataset's text, so it must be freed first. */
MUST_CHECK struct error *pivot_make(struct dataset *dataset, const struct selection *selection,
				    const struct arrangement *arrangement, bool for_people,
				    struct pivot **result);
/* Only the first step: it has its groups, and no tree. `filters` is the caller's to free. */
MUST_CHECK struct error *pivot_gather(struct dataset *dataset, const struct selection *selection,
				      const struct arrangement *arrangement, bool for_people,
				      struct filters *filters, struct pivot **result);
/* Fills `counts` with the totals of a list of measures that count, such as "requests". */
MUST_CHECK struct error *pivot_count(struct dataset *dataset, const struct selection *selection,
				     const char *measures, int64_t *counts);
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
/* Closes groups, the smaller ones first, until an outline has at most about so many rows. True if
 * any was. */
bool pivot_prune(struct pivot *pivot, size_t max_rows);

/* A node that the pivot owns. With no `group`, it gets an empty one. NULL when out of memory. */
struct pivot_node *tree_new_node(struct pivot *pivot, int level, struct group *group);

/* Rates are over span_ns. */
MUST_CHECK struct error *node_fill_cells(const struct plan *plan, const struct pool *texts,
					 struct pivot_node *node, int64_t span_ns);
/* For qsort_r(), over pointers to siblings that have their cells. `target` is the plan. */
int compare_nodes(const void *left, const void *right, void *target);

/* Makes pivot->total, with the groups as its leaves. */
MUST_CHECK struct error *tree_build(struct pivot *pivot, struct pool *texts);
/*
 * Works out every node's cells, from the leaves up, and sorts and cuts each node's children. Rates
 * are over the filters' ranges of time.
 */
MUST_CHECK struct error *tree_finish(struct pivot *pivot, const struct pool *texts,
				     const struct filters *filters);
