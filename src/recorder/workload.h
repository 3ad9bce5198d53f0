/* The COMMAND of `record -- COMMAND`. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/numbers.h"

struct workload {
	pid_t pid;	       /* 0 once it has ended */
	int exit_status;       /* as a shell reports it */
	int64_t dirtied_bytes; /* by it and its children, on any disk */
};

/* Fails if there is no such program, so that a slip is caught before a trace is made. */
MUST_CHECK struct error *workload_check(const char *program);
/* Under sudo it runs as the calling user. */
MUST_CHECK struct error *workload_start(struct workload *workload, char *const *words);
bool workload_ended(struct workload *workload, bool wait);
/* Roughly how much of what it wrote is still in memory, given how much the recording saw written.
 */
int64_t workload_unwritten_bytes(const struct workload *workload, int64_t written_bytes);
