/* A timeline in the Trace Event format, which Perfetto and Chromium's tracing page open. */
#pragma once

#include <stdio.h>

#include "query/health.h"
#include "query/selection.h"

enum timeline_clock {
	TIMELINE_TRACE, /* from the trace's time 0 */
	TIMELINE_MONOTONIC,
};

/* Of a dataset of one trace. `notes` gets what was left out. */
MUST_CHECK struct error *export_trace_events(struct dataset *dataset,
					     const struct selection *selection,
					     enum timeline_clock clock, FILE *file,
					     struct remarks *notes);
