/* PerfView's views of a profile, as rows. */
#pragma once

#include "analysis/profile.h"

enum stack_view {
	VIEW_BY_NAME,
	VIEW_CALL_TREE,
	VIEW_CALLER_CALLEE,
};

struct stack_layout {
	enum stack_view view;
	const char *focus; /* of VIEW_CALLER_CALLEE; see profile_find_name() */
	bool for_people;   /* an outline with a total; otherwise a `level` or `role` column */
	bool by_inclusive; /* By Name is otherwise in the order of exclusive weight */
	/* In a deep tree, a lone callee is marked with an arrow and not indented. */
	bool spares_width;
	int64_t top;   /* rows kept beneath each parent; 0 for all */
	int64_t depth; /* of a tree; 0 for all */
};

MUST_CHECK struct error *profile_emit(const struct profile *profile,
				      const struct stack_layout *layout,
				      const struct row_sink *sink);
