/* --where, rewritten to go by names where it goes by pids or tids that differ between the runs. */
#pragma once

#include "analysis/comparison.h"

struct common_condition {
	struct predicate *predicate; /* NULL if the given one will do */
	const char *run_specific;    /* a column that still ties it to one run; or NULL */
};

/* The selection must have a condition. */
MUST_CHECK struct error *common_condition_make(const struct run *runs, size_t run_count,
					       const struct selection *selection,
					       struct common_condition *condition);
