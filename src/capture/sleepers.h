/* Reads the probes' table of sleepers, for the waits that have sent no record yet. */
#pragma once

#include "capture/probes.h"

/* Times are the kernel's. Without waits these do nothing. */

/* Has the threads that are asleep already count as asleep from start_ns. */
MUST_CHECK struct error *sleepers_note_early(const struct probes *probes, int64_t start_ns);
/* Gives a wait_record for each thread that has been asleep since before `before_ns`. */
MUST_CHECK struct error *sleepers_list(const struct probes *probes, int64_t before_ns,
				       probe_output *records);
/* Has each thread's sum of waits under the threshold sent through the rings. */
MUST_CHECK struct error *sleepers_send_sums(const struct probes *probes);
