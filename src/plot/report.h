/* One HTML file with a trace's graphs, tables and health. It needs no script and no network. */
#pragma once

#include "query/plan.h"
#include "query/selection.h"

struct report_options {
	struct dataset *dataset, *base; /* of one trace each; the base may be NULL */
	const struct selection *selection;
	const struct arrangement *arrangement; /* of the first table, and of the colours */
};

MUST_CHECK struct error *report_write(FILE *file, const struct report_options *options);
