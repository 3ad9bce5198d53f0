/* A profile as a tree. The stacks are sorted, so a node is a range of them and needs no storage. */
#pragma once

#include "analysis/profile.h"

struct call_node {
	uint32_t name; /* the root has none */
	size_t depth;  /* 0 for the root */
	size_t first_stack, end_stack;
	struct weights inclusive, exclusive;
};

struct call_nodes {
	VECTOR(struct call_node) list;
};

struct call_node call_tree_root(const struct profile *profile);
/* Appends them in the order of their names. */
MUST_CHECK struct error *call_tree_children(const struct profile *profile,
					    const struct call_node *parent,
					    struct call_nodes *children);

/* The one name that `text` means: a whole name, else a function, else a pattern. */
MUST_CHECK struct error *profile_find_name(const struct profile *profile, const char *text,
					   uint32_t *name);

/*
 * Keeps the stacks that hold the frame, and makes it their root: with what it calls beneath it, or
 * if `inverts` with its callers. NULL keeps whole stacks. Shares remain those of the whole.
 */
MUST_CHECK struct error *profile_focus(struct profile *profile, const char *frame, bool inverts);
/* Whether any frame fits the text, as profile_find_name() takes it. */
MUST_CHECK struct error *profile_has_name(const struct profile *profile, const char *text,
					  bool *has);
