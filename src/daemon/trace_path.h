/* Where a recording's trace goes. */
#pragma once

#include <limits.h>

#include "base/units.h"

/* ioledger-YYYYMMDD-HHMMSS.db, for now. */
struct short_text dated_trace_name(void);
/* Fails unless a trace could be made there. `output` is NULL for a dated name. */
MUST_CHECK struct error *choose_trace_path(const char *output, bool replace,
					   char absolute[PATH_MAX], char **directory);
