/* The tabs that `ioledger stacks` and `ioledger diff` fill. */
#pragma once

#include "analysis/compare.h"
#include "analysis/stack_views.h"
#include "web/exchange.h"

struct analysis {
	const char *trace, *base; /* no base unless it compares */
	const struct selection *selection;
	struct comparison_options options;
	struct stack_layout layout;
	bool is_flame;
	char *command; /* that gives the same */
	/* Once it has been run: */
	struct dataset *base_dataset;
	struct comparison *comparison;
	struct profile *own_profile, *profile;
	struct remarks notes;
};

/* It refers to the exchange's text. `base` may be NULL. */
MUST_CHECK struct error *analysis_read(const struct exchange *exchange, const char *trace,
				       const char *base, const struct selection *selection,
				       struct analysis *analysis);
MUST_CHECK struct error *analysis_run(struct analysis *analysis, struct dataset *dataset);
MUST_CHECK struct error *analysis_emit(const struct analysis *analysis, bool for_people,
				       const struct row_sink *sink);
void analysis_free(struct analysis *analysis);
#define AUTO_ANALYSIS __attribute__((cleanup(analysis_free)))
