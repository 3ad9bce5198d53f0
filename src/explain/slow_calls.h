/* The file calls that slept longest, and whether a disk is why. */
#pragma once

#include "explain/inquiry.h"

/* Adds the findings of `stalls` that need --file-io. `reach_ns` is as in struct window. */
MUST_CHECK struct error *report_slow_calls(struct inquiry *inquiry, int64_t reach_ns);
