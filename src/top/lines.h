/* A pivot's open nodes as lines, with folds and a cursor that last from one interval to the next.
 */
#pragma once

#include "query/pivot.h"

enum folding {
	FOLDING_USUAL,
	FOLDING_ALL_OPEN,
	FOLDING_ALL_CLOSED,
};

struct line {
	const struct pivot_node *node;
	uint64_t id; /* made from its name and its parents' */
	char *label; /* not yet safe to show */
	int indent;
	bool is_open;
};

struct lines {
	VECTOR(struct line) list;
	enum folding folding;
	struct map exceptions; /* to the folding: from an id to whether it is open */
	size_t cursor;
	uint64_t cursor_id; /* of the line that it follows; 0 to stay at the top */
};

struct lines lines_new(void);
void lines_free(struct lines *lines);

/* The pivot, which may be NULL, must last until the next call. */
MUST_CHECK struct error *lines_fill(struct lines *lines, const struct pivot *pivot);

/* NULL if there is none. */
const struct line *lines_at_cursor(const struct lines *lines);
/* Stops at either end. */
void lines_move_cursor(struct lines *lines, int64_t distance);
void lines_move_to_parent(struct lines *lines);

/* These take effect at the next fill. */
MUST_CHECK struct error *lines_set_open(struct lines *lines, const struct line *line, bool is_open);
void lines_set_folding(struct lines *lines, enum folding folding);
