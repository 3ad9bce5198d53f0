/* Puts captured batches through a ledger into a trace, and decides when to commit. */
#pragma once

#include "capture/stack_mode.h"
#include "ledger/batch.h"
#include "store/writer.h"

struct scribe {
	struct store_writer *store;
	struct ledger *ledger;
	const char *directory;
	enum stack_mode stacks;
	bool file_io;
	struct correlator *correlator;	 /* the store's; NULL without file_io */
	int64_t max_bytes;		 /* 0 for no limit */
	int64_t stored_ns, committed_ns; /* the horizon, and what it was at the last commit */
	int64_t last_event_ns;		 /* a commit is owed until it covers this */
	int64_t last_commit_clock_ns;
	int64_t trace_bytes;
	bool is_cut_off; /* a batch found no room on the disk, so the trace ends before it */
	/* As of the last batch that it took. */
	int64_t end_ns;
	struct capture_counters counters;
};

MUST_CHECK struct error *scribe_open(struct scribe *scribe, const struct store_options *target,
				     const char *options_text);
MUST_CHECK struct error *scribe_write(struct scribe *scribe, struct batch *batch);
/* Sets *reason if the trace has little more room than for the requests still on their way. */
MUST_CHECK struct error *scribe_check_room(struct scribe *scribe, size_t queued_requests,
					   const char **reason);
/* `batch` is the capture's last. */
MUST_CHECK struct error *scribe_finish(struct scribe *scribe, struct batch *batch,
				       const char *stop_reason);
/* Leaves an incomplete trace that says why. Only scribe_close() may follow. */
void scribe_abandon(struct scribe *scribe, const struct error *error);
void scribe_close(struct scribe *scribe);

/* What a snapshot says of itself too. */
MUST_CHECK struct error *describe_recording(struct store_writer *store, const char *options_text,
					    enum stack_mode stacks, int64_t started_unix_ns);
MUST_CHECK struct error *store_counters(struct store_writer *store,
					const struct capture_counters *counters,
					enum stack_mode stacks, bool file_io, int64_t duration_ns);
