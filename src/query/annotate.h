/* Attaches a user's text to I/Os. */
#pragma once

#include "query/selection.h"

/*
 * Annotates each request of which any part is selected, and counts them. NULL text removes their
 * annotations. The dataset must have been opened for annotating.
 */
MUST_CHECK struct error *annotate_selection(struct dataset *dataset,
					    const struct selection *selection, const char *text,
					    int64_t *count);
