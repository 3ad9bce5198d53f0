/* The trace that a recording writes as it goes: its path, its commits, and the room on its disk. */
#pragma once

#include <limits.h>

#include "capture/stack_mode.h"
#include "store/pipeline.h"

/* ioledger-YYYYMMDD-HHMMSS.db, for now. */
struct short_text dated_trace_name(void);
/* Fails unless a trace could be made there. `output` is NULL for a dated name. */
MUST_CHECK struct error *choose_trace_path(const char *output, bool replace,
					   char absolute[PATH_MAX], char **directory);

struct live_trace {
	/* Set by the caller. The rest begins as zeros. */
	const char *directory;
	int64_t max_bytes; /* 0 for no limit */

	struct store_writer *store;
	struct pipeline pipeline;
	int64_t committed_ns;  /* the pipeline's horizon at the last commit */
	int64_t last_event_ns; /* a commit is owed until it covers this */
	int64_t last_commit_clock_ns;
	int64_t bytes;
	bool is_cut_off; /* a batch found no room on the disk, so the trace ends before it */
	/* As of the last batch that it took. */
	int64_t end_ns;
	struct capture_counters counters;
};

MUST_CHECK struct error *live_trace_open(struct live_trace *trace,
					 const struct store_options *target,
					 const char *options_text, enum stack_mode stacks,
					 bool file_io, int64_t wait_threshold_ns);
/* Takes the requests out of the batch. */
MUST_CHECK struct error *live_trace_write(struct live_trace *trace, struct batch *batch);
/* Sets *reason if the trace has little more room than for the rows still on their way. */
MUST_CHECK struct error *live_trace_check_room(struct live_trace *trace, size_t queued_rows,
					       const char **reason);
/* `batch` is the capture's last. */
MUST_CHECK struct error *live_trace_finish(struct live_trace *trace, struct batch *batch,
					   const char *stop_reason);
/* Leaves an incomplete trace that says why. Only live_trace_close() may follow. */
void live_trace_abandon(struct live_trace *trace, const struct error *error);
/* Safe to repeat, and if it was never opened. */
void live_trace_close(struct live_trace *trace);
