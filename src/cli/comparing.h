/* What diff and gate share: their options, and opening the traces of each side. */
#pragma once

#include "analysis/compare.h"
#include "cli/options.h"

struct comparing {
	struct comparison_options options;
	struct selection selection;
	VECTOR(struct run) runs;
	struct comparison *comparison;
	bool warns_of_every_loss;
};

extern const struct option_spec comparing_options[]; /* fill a struct comparison_options */

MUST_CHECK struct error *comparing_open(struct comparing *comparing, char *path, enum side side);
/* Makes the comparison, and prints its warnings. */
MUST_CHECK struct error *comparing_run(struct comparing *comparing);
void comparing_free(struct comparing *comparing);

struct shown_changes {
	const struct comparison *comparison;
	struct change_layout layout;
};

/* For results_write(), with a struct shown_changes. */
MUST_CHECK struct error *produce_changes(void *source, const struct row_sink *sink);
