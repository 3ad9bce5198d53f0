/*
 * The one path from batches to a trace. It puts requests through the ledger, calls through the
 * correlator and waits through the wait ledger, and stores them with their names. A recording, a
 * snapshot, an import and each interval of top all use it. The caller creates the store before, and
 * finishes it after.
 */
#pragma once

#include "ledger/batch.h"
#include "ledger/wait_ledger.h"
#include "store/writer.h"

/* The least time by which pipeline_follow() stays behind. */
#define MIN_LAG_NS (50 * NS_PER_MS)

typedef struct error *(*row_taker)(void *target, const struct ledger_row *rows, size_t count);

/* It must not move once open. */
struct pipeline {
	struct store_writer *store; /* may be NULL */
	struct ledger *ledger;
	struct ledger_sink rows;       /* where the requests go */
	struct wait_ledger *waits;     /* NULL without waits */
	struct correlator *correlator; /* the store's; NULL without file calls */
	bool has_stacks;
	int64_t horizon_ns; /* as far as pipeline_follow() has gone */
	/* For a span. */
	int64_t from_ns; /* INT64_MIN for a whole trace */
	bool is_before_span;
	int64_t stored_count; /* of requests */
	int64_t cut_count;    /* of those, the ones that began before whole_from_ns */
};

/* For a whole trace. A request that comes late corrects the stored rows that it overlapped. */
MUST_CHECK struct error *pipeline_open(struct pipeline *pipeline, struct store_writer *store,
				       bool file_io);
/*
 * For the span of a recording that starts at from_ns; busy time counts from there. The requests
 * that ended from whole_from_ns on must all be added, and those before from_ns are used but not
 * stored. No row is corrected: see never_corrects in ledger/ledger.h.
 */
MUST_CHECK struct error *pipeline_open_span(struct pipeline *pipeline, struct store_writer *store,
					    bool file_io, int64_t whole_from_ns, int64_t from_ns);
/* For requests alone, which go to `take` and are never corrected. It leaves its batches unchanged.
 */
MUST_CHECK struct error *pipeline_open_without_store(struct pipeline *pipeline, row_taker take,
						     void *target);
/* After opening, for a trace that is to have waits. Otherwise a batch's waits are ignored. */
MUST_CHECK struct error *pipeline_store_waits(struct pipeline *pipeline, int64_t threshold_ns);
/* The same, for waits that go to another sink. */
MUST_CHECK struct error *pipeline_send_waits(struct pipeline *pipeline,
					     const struct wait_sink *sink);
/* Safe to repeat. */
void pipeline_close(struct pipeline *pipeline);
#define AUTO_PIPELINE __attribute__((cleanup(pipeline_close)))

/* Takes the requests out of the batch, unless there is no store. */
MUST_CHECK struct error *pipeline_add(struct pipeline *pipeline, struct batch *batch);
/* For a source that has no batches. Takes over the request's parts, even on failure. */
MUST_CHECK struct error *pipeline_add_request(struct pipeline *pipeline,
					      const struct request *request);
/* For a name that is in no batch. Only a file can be deleted. */
MUST_CHECK struct error *pipeline_add_name(struct pipeline *pipeline, enum name_kind kind,
					   const union name *name, bool is_deleted);

/* Promises that every row up to horizon_ns has been added, and stores those. */
MUST_CHECK struct error *pipeline_advance(struct pipeline *pipeline, int64_t horizon_ns);
/* Advances to a little behind a live source, whose latest batch had this horizon. */
MUST_CHECK struct error *pipeline_follow(struct pipeline *pipeline, int64_t captured_ns);
/* Stores the rest, and end_ns as the trace's duration. No row may lie past it. */
MUST_CHECK struct error *pipeline_finish(struct pipeline *pipeline, int64_t end_ns);
/* Rows added but not yet stored. */
size_t pipeline_waiting(const struct pipeline *pipeline);

/* Says that the trace was recorded on this machine. `stacks` is the mode's name, or NULL. */
MUST_CHECK struct error *pipeline_put_recording(struct pipeline *pipeline, const char *options,
						const char *stacks, int64_t started_unix_ns);
/* After that: those of its counters that apply. */
MUST_CHECK struct error *pipeline_put_counters(struct pipeline *pipeline,
					       const struct capture_counters *counters);
