/* A row is new only if the other side has it at no other time, and under no other id. */
#pragma once

#include "analysis/comparison.h"

/*
 * Sets `elsewhere` in the comparison's sums or stacks. `wider` is a selection to look in, or NULL.
 * *is_displaced tells whether most of one side is what the other has only outside its selection.
 */
MUST_CHECK struct error *mark_unmatched_rows(struct comparison *comparison,
					     const struct selection *wider, bool *is_displaced);
