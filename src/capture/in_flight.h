/* Reads the probes' tables, for the I/O that has sent no record yet. */
#pragma once

#include "capture/decoder.h"
#include "capture/probes.h"

/* Reports the requests that the drivers hold, if they began before `before_ns` (kernel time). */
MUST_CHECK struct error *report_slow_requests(const struct probes *probes, struct decoder *decoder,
					      int64_t before_ns);
/* Once the probes are idle: yields all that is left. counts_are_whole if no record was lost. */
MUST_CHECK struct error *take_unfinished(const struct probes *probes, struct decoder *decoder,
					 bool counts_are_whole);
