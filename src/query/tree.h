/* A pivot's tree, and the steps that make it from the groups. */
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
