/*
 * The flight recorder's window: the latest requests, calls, waits and marks, packed into one
 * segment for each batch. No column is derived until a snapshot is saved, so rows that overlap the
 * window's earliest are kept too.
 */
#pragma once

#include "flight/packing.h"

/* The counters that a snapshot gives for its own span. */
struct window_counters {
	int64_t losses[LOSS_COUNT];
	int64_t empty_writes;
};

struct segment_facts {
	int64_t horizon_ns; /* every request up to here is in this segment or an earlier one */
	int64_t first_ns;   /* the earliest time that its rows are derived from */
	int64_t last_ns;    /* its latest row, or its horizon */
	int64_t row_count, size_bytes;
	struct window_counters before;
};

struct segment {
	struct segment *next;
	struct segment_facts facts;
	uint8_t bytes[];
};

struct window {
	int64_t max_bytes;
	struct segment *oldest, *newest;
	int64_t bytes, peak_bytes;
	int64_t horizon_ns, trimmed_ns;
	int64_t whole_from_ns;	/* no row from here on has been dropped */
	int64_t needed_from_ns; /* as of the last trim */
	bool knows_sleepers;
	int64_t asleep_from_ns; /* no wait that has yet to end began earlier */
	struct window_counters counters;
	byte_list scratch;
};

/* Takes all but the unfinished rows. Drops the oldest rows if it is over max_bytes. */
MUST_CHECK struct error *window_add(struct window *window, const struct batch *batch);
/* Now and then drops what a snapshot from `from_ns` on has no need of. `batch` is the latest. */
void window_trim(struct window *window, const struct batch *batch, int64_t from_ns);
/* The batch's unfinished rows, as a segment to follow the newest. The caller frees it. */
MUST_CHECK struct error *window_pack_unfinished(struct window *window, const struct batch *batch,
						struct segment **result);
void window_free(struct window *window);
