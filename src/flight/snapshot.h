/* Saves a dump of the window as an ordinary trace. */
#pragma once

#include "store/writer.h"

#define SLOW_IO_MARK "slow I/O"
#define SLOW_WAIT_MARK "slow wait"

struct snapshot_result {
	int64_t span_ns, io_count, call_count;
	int64_t trace_bytes, lost_ios, lost_calls, lost_waits;
	char shortfall[160]; /* why it is shorter than --keep, or "" */
};

/* Leaves out enough to fit in max_bytes, unless that is 0. `is_interrupted` may be NULL. */
MUST_CHECK struct error *snapshot_save(int dump_fd, const struct store_options *target,
				       int64_t max_bytes, bool (*is_interrupted)(void),
				       struct snapshot_result *result);
