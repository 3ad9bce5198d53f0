/* Plays a span of a window's image through a ledger, into a trace whose time 0 is the span's start.
 */
#pragma once

#include "flight/image.h"
#include "store/writer.h"

struct playback {
	const struct image *image;
	int64_t from_ns, end_ns;
	struct store_writer *store;
	int64_t max_bytes;	      /* 0 for no limit */
	bool (*is_interrupted)(void); /* may be NULL */
	/* Results */
	int64_t row_count, call_count;
	int64_t cut_count; /* of those, the requests that began before the earliest row kept */
	int64_t trace_bytes;
	bool too_large; /* it gave up */
};

/* Stores the names, marks and rows. */
MUST_CHECK struct error *playback_run(struct playback *playback);
/* Sets trace_bytes and too_large. Fails if it has been interrupted. */
MUST_CHECK struct error *playback_measure(struct playback *playback);
