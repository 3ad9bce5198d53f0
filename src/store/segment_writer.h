/* Divides the rows into segments and rollups as they are written, and stores their totals. */
#pragma once

#include "store/segments.h"

struct context_sums {
	uint32_t context;
	struct total total;
	int64_t peak_depth;
	uint16_t latencies[LATENCY_STEPS];
	struct offset_column offsets;
};

struct rollup_key {
	uint32_t context, of_merged;
};

/* What segments and rollups are written alike with. */
struct run_writer {
	sqlite3_stmt *put, *put_total, *delete_totals;
	struct segment open;
	int64_t bound_ns; /* the next time at which a run may end */
};

struct segment_writer {
	struct run_writer segment, rollup;
	int64_t second_first_id; /* since a segment last ended at a whole second */
	VECTOR(struct context_sums) sums;
	uint8_t places[256]; /* by the low bits of a context: where in `sums` it was last found */
	struct map rollup_totals; /* struct rollup_key to struct total */
};

MUST_CHECK struct error *segment_writer_open(struct segment_writer *writer, sqlite3 *db);
void segment_writer_close(struct segment_writer *writer);
/* Takes the rows in order, by field. `total` is that of the whole request. */
MUST_CHECK struct error *segment_writer_add(struct segment_writer *writer, const int64_t *values,
					    const struct total *total, bool is_merged);
/* Drops the totals that hold a row, which has been corrected. */
MUST_CHECK struct error *segment_writer_void(struct segment_writer *writer, int64_t io_id);
/* Stores the last segment and rollup. */
MUST_CHECK struct error *segment_writer_finish(struct segment_writer *writer);
