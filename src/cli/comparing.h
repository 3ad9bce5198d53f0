/* What diff and gate share: their options, and opening the traces of each side. */
#pragma once

#include "analysis/change_rows.h"
#include "analysis/compare.h"
#include "cli/options.h"

struct comparing {
	struct comparison_options options;
	struct selection selection;
	VECTOR(struct run) runs;
	struct comparison *comparison;
	bool warns_of_every_loss;
};

extern const struct option_spec comparing_options[]; /* fill a struct comparing */

MUST_CHECK struct error *comparing_open(struct comparing *comparing, char *path, enum side side);
/* Makes the comparison, and prints its warnings. */
MUST_CHECK struct error *comparing_run(struct comparing *comparing);
void comparing_free(void *target);
