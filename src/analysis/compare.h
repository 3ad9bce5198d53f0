/* Compares runs: sums each by name, and warns of what may mislead. */
#pragma once

#include "analysis/comparison.h"

struct comparison_options {
	/* Unless it is by stack, a NULL `by` is process_name,path. */
	struct profile_options profile;
	bool by_stack; /* even if `by` does not name it */
	int64_t depth; /* at which path_tree is cut */
	int64_t interval_ns;
	/* The units of work that each run did: as given, or its marks of this glob; else 1. */
	double work[SIDE_COUNT];
	const char *work_mark;
};

/* It is also by stack if there are rules that only frames can follow. */
bool comparison_is_by_stack(const struct comparison_options *options);

/* The selection's `from` and `to` must outlive the comparison. */
MUST_CHECK struct error *comparison_make(const struct run *runs, size_t run_count,
					 const struct selection *selection,
					 const struct comparison_options *options,
					 struct comparison **result);
