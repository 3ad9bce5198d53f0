/* top without a terminal: a table for each interval, or one stream of rows for programs. */
#pragma once

#include "cli/results.h"
#include "top/feed.h"
#include "top/view_state.h"

/* A count of 0 goes on until the feed ends. */
MUST_CHECK struct error *print_intervals(struct feed *feed, const struct view_state *view,
					 const struct result_settings *results, int64_t count);
