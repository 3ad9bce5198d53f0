/* Signs that a comparison shows something other than a change in behaviour. */
#pragma once

#include "analysis/comparison.h"

/* Adds to the comparison's warnings. */
MUST_CHECK struct error *warn_of_pitfalls(struct comparison *comparison, bool knows_work);
