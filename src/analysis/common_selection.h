/* A selection that means the same in each run, although pids, ids and clocks differ. */
#pragma once

#include "analysis/comparison.h"

struct common_selection {
	/* Without what may still hold for only one run. It shows what the other has elsewhere. */
	struct selection *wider;
	bool has_seconds;	  /* --from or --to is no mark */
	const char *run_specific; /* any other column that `wider` leaves out; or NULL */
};

/* Sets the comparison's selection, which shares `from` and `to`, and warns of each change. */
MUST_CHECK struct error *common_selection_make(struct comparison *comparison,
					       const struct selection *given,
					       struct common_selection *common);
