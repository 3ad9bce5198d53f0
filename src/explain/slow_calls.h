/* The file calls that slept longest, and whether a disk is why. */
#pragma once

#include "explain/topic.h"

/* Adds the findings of `stalls` that need --file-io. `reach_ns` is as in struct period. */
MUST_CHECK struct error *report_slow_calls(struct explanation *explanation, int64_t reach_ns);
