/* Busy time, counted in the intervals in which it accrued. */
#pragma once

#include "query/groups.h"
#include "query/periods.h"

struct periods periods_of(const struct pivot_pass *pass);

/*
 * For the measures that are spread. A selected I/O that began before the period of its completion
 * has been counted whole there, and this moves its busy time to where it accrued.
 */
MUST_CHECK struct error *spread_busy_time(const struct pivot_pass *pass, struct trace *trace,
					  struct map *groups);
