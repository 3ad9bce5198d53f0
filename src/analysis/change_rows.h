/* A comparison as rows: for people a tree with subtotals, and for programs its leaves. */
#pragma once

#include "analysis/comparison.h"

struct change_layout {
	bool for_people;
	int64_t top;	    /* beneath each parent, or 0 for all; one row stands for the rest */
	int64_t inner_top;  /* the same below the first level, if it differs */
	bool spares_counts; /* past the top, keep rows whose count moved much, as flushes' can */
	bool only_growth;   /* rows in which nothing grew go with the rest */
	const char
		*sort; /* "name" or a column, after "-" to descend; NULL for the largest change */
};

extern const struct change_layout changes_for_people;

/* By stack, this is By Name. */
MUST_CHECK struct error *comparison_emit(const struct comparison *comparison,
					 const struct change_layout *layout,
					 const struct row_sink *sink);
